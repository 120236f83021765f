//! Finds the entries in a file, under whichever key its client lists them.

use std::path::PathBuf;

use serde_json::Value;

use super::fields::{field, items, members, text};
use crate::config::spelling::same_key;

/// Keys that hold nothing but servers.
const LISTS: [&str; 3] = ["mcpServers", "servers", "context_servers"];
/// Keys that some clients fill with servers, and others with settings.
const MIXED_LISTS: [&str; 2] = ["mcp", "extensions"];
const TARGETS: [&str; 6] = ["command", "cmd", "url", "serverUrl", "httpUrl", "uri"];

pub struct Listed<'a> {
    /// Empty if the file gives none.
    pub name: String,
    pub value: &'a Value,
    /// The keys that lead to its list.
    pub under: Vec<&'a str>,
    /// The project that a user-level file keeps it for, and that project's settings.
    pub project: Option<(PathBuf, &'a Value)>,
}

pub fn entries(document: &Value) -> Vec<Listed<'_>> {
    let mut found = lists_in(document, &[]);
    if found.is_empty() && has_target(document) {
        found.push(listed(None, document, &[]));
    } else if found.is_empty() {
        found = list(document, &[]);
        found.retain(|listed| document.is_array() || has_target(listed.value));
    }
    for (folder, settings) in members(field(document, "projects")) {
        let project = Some((folder.into(), settings));
        let local = lists_in(settings, &["projects", folder]).into_iter();
        found.extend(local.map(|listed| Listed { project: project.clone(), ..listed }));
    }
    found
}

fn lists_in<'a>(object: &'a Value, path: &[&'a str]) -> Vec<Listed<'a>> {
    let mut found = Vec::new();
    for (key, value) in members(object).filter(|(_, value)| !has_target(value)) {
        let under = [path, &[key]].concat();
        if LISTS.iter().any(|list| same_key(key, list)) {
            found.extend(list(value, &under));
        } else if MIXED_LISTS.iter().any(|list| same_key(key, list)) {
            found.extend(lists_in(value, &under));
            let is_entry =
                |it: &Listed| has_target(it.value) || field(it.value, "type").is_string();
            found.extend(
                list(value, &under).into_iter().filter(|it| value.is_object() && is_entry(it)),
            );
        }
    }
    found
}

fn list<'a>(value: &'a Value, under: &[&'a str]) -> Vec<Listed<'a>> {
    let is_comment =
        |name: &str, value: &Value| !value.is_object() && name.starts_with(['/', '_', '$', '#']);
    let named = members(value).filter(|(name, value)| !is_comment(name, value));
    let named = named.map(|(name, value)| listed(Some(name), value, under));
    named.chain(items(value).iter().map(|value| listed(None, value, under))).collect()
}

fn listed<'a>(key: Option<&String>, value: &'a Value, under: &[&'a str]) -> Listed<'a> {
    let name = key.cloned().unwrap_or_else(|| text(field(value, "name")));
    Listed { name, value, under: under.into(), project: None }
}

fn has_target(value: &Value) -> bool {
    TARGETS.iter().any(|key| matches!(field(value, key), Value::String(_) | Value::Array(_)))
}
