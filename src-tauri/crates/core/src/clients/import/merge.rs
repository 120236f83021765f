//! Decides which entries are one server, and what each server is called.
//!
//! Two entries of one file are never one: that is how people keep two accounts at one URL.

use std::collections::{BTreeMap, HashSet};

use secrecy::ExposeSecret;
use serde_json::json;

use super::command;
use super::read::Found;
use crate::auth::Secrets;
use crate::config::check;
use crate::config::entry::Entry;
use crate::config::id::{Scope, ServerId, digest};
use crate::config::variables::{self, Piece};

/// A server that Keyrack has already.
pub struct Existing {
    pub id: ServerId,
    pub entry: Entry,
    pub secrets: Secrets,
    pub preset: bool,
}

pub struct Merged {
    pub id: ServerId,
    pub is_new: bool,
    /// Never empty.
    pub members: Vec<Found>,
}

impl Merged {
    pub fn first(&self) -> &Found {
        &self.members[0]
    }

    pub fn is_disabled(&self) -> bool {
        self.members.iter().all(|member| member.entry.disabled)
    }

    /// Changes with the entry, so that nothing is imported but what the preview showed.
    pub fn key(&self) -> String {
        let Found { source, name, under, entry, .. } = self.first();
        digest(json!([source.file.to_string_lossy(), under, name, entry]).to_string())[..16].into()
    }

    fn has_room_for(&self, found: &Found) -> bool {
        self.id.scope == found.scope
            && self.members.iter().all(|member| member.source.file != found.source.file)
    }
}

pub fn merge(found: Vec<Found>, existing: &[Existing]) -> Vec<Merged> {
    let slot = |existing: &Existing| Merged {
        id: existing.id.clone(),
        is_new: false,
        members: Vec::new(),
    };
    let mut servers: Vec<_> = existing.iter().map(slot).collect();
    for of_one_file in found.chunk_by(|a, b| a.source.file == b.source.file) {
        let mut waiting: Vec<_> = of_one_file.iter().collect();
        // Namesakes pair up first, so that `work` and `home` at one URL never swap.
        for by_name in [true, false] {
            waiting.retain(|found| {
                let fits = |(index, server): &(usize, &mut Merged)| {
                    (!by_name || server.id.name == found.name)
                        && server.has_room_for(found)
                        && match existing.get(*index) {
                            Some(existing) => existing.matches(found),
                            None => is_same(server.first(), found),
                        }
                };
                let server = servers.iter_mut().enumerate().find(fits);
                server.map(|(_, server)| server.members.push((*found).clone())).is_none()
            });
        }
        servers.extend(waiting.into_iter().map(|found| Merged {
            id: ServerId::new(&found.scope, &found.name),
            is_new: true,
            members: vec![found.clone()],
        }));
    }
    servers.retain(|server| !server.members.is_empty());
    name_apart(&mut servers, existing);
    servers
}

impl Existing {
    fn matches(&self, found: &Found) -> bool {
        let own = identity(&self.entry, &self.id.scope, &self.secrets);
        let is_own = |entry: &Entry| identity(entry, &found.scope, &self.secrets) == own;
        // A preset is switched off, so it cannot stand in for a server that is in use.
        (!self.preset || found.entry.disabled)
            && (is_own(&found.entry)
                || command::behind_wrapper(&found.entry).is_some_and(|it| is_own(&it)))
    }
}

/// Entries that ask for values may have been given different ones.
fn is_same(a: &Found, b: &Found) -> bool {
    let of = |found: &Found| identity(&found.entry, &found.scope, &Secrets::new());
    a.inputs.is_empty()
        && a.entry.command == b.entry.command
        && a.entry.url == b.entry.url
        && of(a) == of(b)
}

/// What it reaches, and as whom.
fn identity(entry: &Entry, scope: &Scope, secrets: &Secrets) -> serde_json::Value {
    let stored = |name: &str| secrets.get(name).map(|value| value.expose_secret().to_owned());
    let is_shared = *scope != Scope::User;
    let resolve = |piece: Piece| match piece {
        Piece::Text(text) => text.to_owned(),
        // A project's file names a secret as a plain variable.
        Piece::Secret(name) if is_shared => stored(name).unwrap_or_else(|| format!("${{{name}}}")),
        Piece::Secret(name) => stored(name).unwrap_or_else(|| variables::secret_reference(name)),
        Piece::Variable { name, source, .. } => {
            stored(name).filter(|_| is_shared).unwrap_or_else(|| source.replace("${env:", "${"))
        }
    };
    let mut entry = entry.clone();
    for text in entry.texts_mut() {
        *text = variables::pieces(text).into_iter().map(resolve).collect();
    }
    let Entry { transport, command, args, env, cwd, url, headers, oauth, .. } = entry;
    let headers: BTreeMap<_, _> =
        headers.into_iter().map(|(name, value)| (name.to_lowercase(), value)).collect();
    json!([transport, command, args, env, cwd, url, headers, oauth.client_id, oauth.client_secret])
}

/// A name goes to the first that asks for it, and the rest are numbered.
fn name_apart(servers: &mut [Merged], existing: &[Existing]) {
    let in_use = |existing: &&Existing| {
        !existing.preset || servers.iter().any(|it| !it.is_new && it.id == existing.id)
    };
    let mut taken: HashSet<_> = existing.iter().filter(in_use).map(|it| it.id.clone()).collect();
    let mut new: Vec<_> =
        servers.iter_mut().filter(|server| server.is_new).map(|it| &mut it.id).collect();
    new.retain_mut(|id| {
        id.name = legal(&id.name);
        !taken.insert(id.clone())
    });
    for id in new {
        let mut numbered =
            (2..).map(|number| ServerId::new(&id.scope, &format!("{}-{number}", id.name)));
        if let Some(free) = numbered.find(|numbered| taken.insert(numbered.clone())) {
            *id = free;
        }
    }
}

fn legal(name: &str) -> String {
    // Leaves room for a number.
    let name: String = name.trim().chars().take(90).collect();
    let name = name.trim_end();
    if check::name(name).is_ok() {
        name.into()
    } else {
        name.replace(|c: char| !c.is_alphanumeric(), "-")
    }
}
