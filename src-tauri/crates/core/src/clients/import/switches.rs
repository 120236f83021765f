//! What a client has switched off, in the entry itself, elsewhere in its file, or in another.

use std::path::Path;

use serde_json::Value;

use super::fields::{Fields, field, members, names};
use crate::clients::known::Client;
use crate::clients::syntax::Syntax;
use crate::files;

/// A server's own tool names, or prefixes that end in `*`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ToolFilter {
    pub hidden: Vec<String>,
    /// Without any, every tool that is not hidden is seen.
    pub only: Vec<String>,
}

impl ToolFilter {
    pub fn take(fields: &mut Fields) -> Self {
        let mut hidden = fields.names(&["disabledTools", "excludeTools"]).unwrap_or_default();
        let listed =
            fields.take(&["includeTools", "enabled_tools", "tools"]).filter(|it| !it.is_object());
        let mut only = listed.as_ref().map(names).unwrap_or_default();
        hidden.extend((listed.is_some() && only.is_empty()).then(|| "*".into()));
        // For Goose an empty list stands for all tools.
        only.extend(fields.names(&["available_tools"]).unwrap_or_default());
        if only.iter().any(|tool| tool == "*") {
            only.clear();
        }
        Self { hidden, only }
    }
}

/// The settings in those of the client's switch files that `folder` has.
pub fn read_files(client: Option<&Client>, folder: &Path) -> Vec<Value> {
    let read = |name: &&str| {
        let text = files::read(&folder.join(name)).ok()??;
        // One of them is a bare list, which YAML reads and our JSON does not.
        Syntax::Json.read(&text).or_else(|_| Syntax::Yaml.read(&text)).ok()
    };
    client.iter().flat_map(|client| client.switch_files).filter_map(read).collect()
}

/// Whether these settings switch the server off.
pub fn is_off(settings: &Value, server: &str) -> bool {
    let is_itself = |name: &String| name.eq_ignore_ascii_case(server);
    let lists = |list: &Value| names(list).iter().any(is_itself);
    let (allowed, excluded) =
        (field(&settings["mcp"], "allowed"), field(&settings["mcp"], "excluded"));
    lists(settings)
        || lists(field(settings, "disabledMcpServers"))
        || lists(excluded)
        || (allowed.is_array() && !lists(allowed))
        || members(settings).any(|(name, state)| {
            is_itself(name) && *state == serde_json::json!({ "enabled": false })
        })
}

/// The server's tools that these settings deny.
pub fn denied_tools(settings: &Value, server: &str) -> Vec<String> {
    // Clients clean a name up before they put it in a tool's.
    let server = server.replace(|c: char| !c.is_ascii_alphanumeric() && c != '-', "_");
    let rules = names(field(field(settings, "permissions"), "deny"));
    let ruled = rules.iter().filter_map(|rule| {
        match rule.strip_prefix("mcp__")?.strip_prefix(&server)? {
            "" | "*" => Some("*"),
            rest => rest.strip_prefix("__"),
        }
    });
    let keyed = members(field(settings, "tools")).chain(members(field(settings, "permission")));
    let keyed = keyed.filter(|(_, state)| **state == false || *state == "deny");
    let keyed = keyed.filter_map(|(name, _)| match name.strip_prefix(&server)? {
        "*" => Some("*"),
        rest => rest.strip_prefix('_'),
    });
    ruled.chain(keyed).map(String::from).collect()
}
