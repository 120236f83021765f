//! Keyrack's own entry, in each client's exact form.

use std::path::Path;

use anyhow::Result;
use serde_json::{Value, json};

use crate::clients::known::{Client, Form};
use crate::clients::syntax::{Syntax, nested};
use crate::home::Home;
use crate::programs;

/// Short and plain, since clients put it in front of every tool's name.
pub const NAME: &str = "keyrack";

pub fn for_client(client: &Client, home: &Home) -> Value {
    let program = programs::bridge_location(home).to_string_lossy().into_owned();
    let args = ["bridge", "--client", client.id];
    let (mut entry, env_key) = match client.form {
        Form::Plain => (json!({ "command": program, "args": args }), "env"),
        Form::Typed => (json!({ "type": "stdio", "command": program, "args": args }), "env"),
        Form::Copilot => {
            (json!({ "type": "stdio", "command": program, "args": args, "tools": ["*"] }), "env")
        }
        Form::OpenCode => {
            let command = [&[program.as_str()], &args[..]].concat();
            (json!({ "type": "local", "command": command }), "environment")
        }
        Form::Goose => (
            json!({ "name": NAME, "type": "stdio", "cmd": program, "args": args, "enabled": true }),
            "envs",
        ),
        Form::Ggcode => {
            (json!({ "name": NAME, "type": "stdio", "command": program, "args": args }), "env")
        }
    };
    // A client passes on little of its own environment.
    if home.data != home.user.join(".keyrack") {
        entry[env_key] = json!({ "KEYRACK_HOME": home.data.to_string_lossy() });
    }
    entry
}

/// An entry that is already there, pointed at the bridge. What the person added to it stays.
pub fn repaired(present: &Value, ours: &Value) -> Value {
    let (Value::Object(present), Value::Object(ours)) = (present, ours) else {
        return ours.clone();
    };
    let mut merged = present.clone();
    for (key, value) in ours {
        let kept = present.get(key).unwrap_or(&Value::Null);
        if key != "tools" || kept.is_null() {
            merged.insert(key.clone(), repaired(kept, value));
        }
    }
    merged.into()
}

/// The text to add by hand to `file`.
pub fn paste(client: &Client, file: Option<&Path>, path: &[&str], entry: Value) -> Result<String> {
    let is_bare_list = file.is_some_and(|file| file.ends_with("mcp_servers.yaml"));
    let document = match client.form {
        Form::Ggcode if is_bare_list => json!([entry]),
        Form::Ggcode => nested(path, json!([entry])),
        _ => nested(path, json!({ NAME: entry })),
    };
    Ok(match file.map_or(Syntax::Json, Syntax::of) {
        Syntax::Json => serde_json::to_string_pretty(&document)? + "\n",
        Syntax::Toml => toml_edit::ser::to_string_pretty(&document)?,
        Syntax::Yaml => yaml_serde::to_string(&document)?,
    })
}
