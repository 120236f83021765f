//! Gives each client the servers and tools that it had, and no others.

use indexmap::IndexSet;

use super::merge::Merged;
use super::read::Found;
use crate::api::clients::ClientSettings;
use crate::clients::known::Client;
use crate::config::id::ServerId;
use crate::config::settings::Settings;

/// `servers` are those of the import that Keyrack now has, and `others` the user's other servers.
/// A client that is known already keeps its choices among the servers that were there before.
pub fn apply(
    settings: &mut Settings,
    clients: &[&'static Client],
    servers: &[Merged],
    others: &[ServerId],
) {
    for client in clients {
        let is_new = !settings.clients.contains_key(client.id);
        let selection =
            settings.clients.entry(client.id.into()).or_insert_with(|| ClientSettings {
                title: Some(client.title.into()),
                hidden_servers: others.iter().map(ServerId::to_string).collect(),
                ..ClientSettings::default()
            });
        for server in servers {
            let is_own =
                |member: &&Found| member.source.client.is_some_and(|it| it.id == client.id);
            let own: Vec<_> = server.members.iter().filter(is_own).collect();
            own.iter().for_each(|member| filter_tools(selection, &server.id, member));
            if is_new || server.is_new {
                // One that is off everywhere appears, for its own clients, when it is switched on.
                let is_seen =
                    own.iter().any(|member| !member.entry.disabled || server.is_disabled());
                match &mut selection.servers {
                    Some(seen) => add(seen, is_seen.then(|| server.id.to_string())),
                    None => add(
                        &mut selection.hidden_servers,
                        (!is_seen).then(|| server.id.to_string()),
                    ),
                }
            }
        }
    }
}

pub fn filter_tools(selection: &mut ClientSettings, server: &ServerId, found: &Found) {
    let full_name = |tool: &String| server.tool_name(tool);
    add(&mut selection.hidden_tools, found.tools.hidden.iter().map(full_name));
    add(&mut selection.only_tools, found.tools.only.iter().map(full_name));
}

fn add(list: &mut Vec<String>, names: impl IntoIterator<Item = String>) {
    *list = list.drain(..).chain(names).collect::<IndexSet<_>>().into_iter().collect();
}
