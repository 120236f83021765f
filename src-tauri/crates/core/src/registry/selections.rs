//! A server's place in the clients' selections, taken out for a rename or an undo.

use crate::api::clients::ClientSettings;
use crate::config::id::{Scope, ServerId};
use crate::config::settings::Settings;

/// By client.
#[derive(Default)]
pub struct Selections(Vec<(String, Mentions)>);

struct Mentions {
    pinned: bool,
    selected: bool,
    hidden: bool,
    /// These three are by the server's own name for the tool.
    hidden_tools: Vec<String>,
    only_tools: Vec<String>,
    aliases: Vec<(String, String)>,
}

pub fn detach(settings: &mut Settings, server: &ServerId) -> Selections {
    let clients = settings.clients.iter_mut();
    Selections(clients.map(|(name, client)| (name.clone(), take(client, server))).collect())
}

pub fn attach(settings: &mut Settings, server: &ServerId, belongings: &Selections) {
    let id = server.to_string();
    for (name, mentions) in &belongings.0 {
        let Some(client) = settings.clients.get_mut(name) else { continue };
        if mentions.pinned {
            client.server = Some(id.clone());
        }
        if let Some(servers) = client.servers.as_mut().filter(|_| mentions.selected) {
            add(servers, id.clone());
        }
        if mentions.hidden {
            add(&mut client.hidden_servers, id.clone());
        }
        for tool in &mentions.hidden_tools {
            add(&mut client.hidden_tools, server.tool_name(tool));
        }
        for tool in &mentions.only_tools {
            add(&mut client.only_tools, server.tool_name(tool));
        }
        for (tool, alias) in &mentions.aliases {
            client.aliases.insert(server.tool_name(tool), alias.clone());
        }
    }
}

fn take(client: &mut ClientSettings, server: &ServerId) -> Mentions {
    let id = server.to_string();
    let prefix = server.tool_name("");
    let own_name = |full: &str| full.strip_prefix(&prefix).map(String::from);
    // A full name can also belong to a server `name__more`, or to a namesake in another scope.
    // Such a name stays, since removing it could show a tool that the person hid.
    let is_only_ours = |full: &str| {
        server.scope == Scope::User && own_name(full).is_some_and(|tool| !tool.contains("__"))
    };
    let take_tools = |names: &mut Vec<String>| {
        let own = names.iter().filter_map(|full| own_name(full)).collect();
        names.retain(|full| !is_only_ours(full));
        own
    };
    let aliases = client.aliases.extract_if(.., |full, _| is_only_ours(full));
    Mentions {
        aliases: aliases.filter_map(|(full, alias)| Some((own_name(&full)?, alias))).collect(),
        hidden_tools: take_tools(&mut client.hidden_tools),
        only_tools: take_tools(&mut client.only_tools),
        // The pin stays too: without it the client would see every server.
        pinned: client.server.as_ref() == Some(&id),
        selected: client.servers.as_mut().is_some_and(|servers| remove(servers, &id)),
        hidden: remove(&mut client.hidden_servers, &id),
    }
}

fn add(list: &mut Vec<String>, item: String) {
    if !list.contains(&item) {
        list.push(item);
    }
}

fn remove(list: &mut Vec<String>, item: &str) -> bool {
    list.extract_if(.., |other| other == item).count() > 0
}
