//! Reads one entry as people really write it: any letter case, numbers for text, other
//! clients' spellings.

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::{Map, Value, json};

use super::command_line;
use super::entry::{Entry, OAuthSettings, Transport};
use super::spelling::{fold, respell};

pub fn entry(value: &Value) -> Result<Entry> {
    let written = value.as_object().context("The entry must be an object, in braces")?;
    let mut fields = Map::new();
    for (key, value) in written.iter().filter(|(_, value)| !value.is_null()) {
        let Some(known) = known_key(key) else { continue };
        let value = tidy(known, key, value)?;
        // Read alone, so that the error can name its key.
        serde_json::from_value::<Entry>(json!({ known: value }))
            .map_err(|_| expected(known, key))?;
        fields.insert(known.into(), value);
    }
    let typed = fields.contains_key("type");
    let mut entry: Entry = serde_json::from_value(fields.into())?;
    (entry.url, entry.command) = (entry.url.trim().into(), entry.command.trim().into());
    if !typed && !entry.url.is_empty() {
        entry.transport = Transport::for_url(&entry.url);
    }
    if entry.transport.is_remote() {
        ensure!(!entry.url.is_empty(), "The entry needs a \"url\"");
    } else {
        ensure!(!entry.command.is_empty(), "The entry needs a \"command\" or a \"url\"");
    }
    Ok(entry)
}

/// Whether the entry is Keyrack's own bridge, which Keyrack must never run as a server.
pub fn is_keyrack(entry: &Entry) -> bool {
    command_line::program_name(&entry.command) == "keyrack"
        && entry.args.first().is_some_and(|first| first == "bridge")
}

/// Our spelling of a key, if it is one that we read.
pub fn known_key(key: &str) -> Option<&'static str> {
    Some(match fold(key).as_str() {
        "type" => "type",
        "command" => "command",
        "args" => "args",
        "env" => "env",
        "cwd" => "cwd",
        "inheritenv" => "inheritEnv",
        "url" | "serverurl" | "httpurl" => "url",
        "headers" => "headers",
        "oauth" => "oauth",
        "disabled" | "enabled" => "disabled",
        "protocol" => "protocol",
        "start" => "start",
        "share" => "share",
        "timeout" => "timeout",
        "maxtimeout" => "maxTimeout",
        "starttimeout" => "startTimeout",
        "idletimeout" => "idleTimeout",
        _ => return None,
    })
}

fn tidy(known: &str, key: &str, value: &Value) -> Result<Value> {
    Ok(match (known, value) {
        ("type", Value::String(word)) => match Transport::from_word(word) {
            Some(transport) => json!(transport),
            None => bail!("\"{word}\" is not a type. Use stdio, http, sse or ws"),
        },
        ("disabled" | "inheritEnv", _) => {
            let flag: bool = text(value)
                .as_str()
                .and_then(|word| word.to_ascii_lowercase().parse().ok())
                .ok_or_else(|| expected(known, key))?;
            json!(flag != key.eq_ignore_ascii_case("enabled"))
        }
        ("args", Value::Array(items)) => items.iter().map(text).collect(),
        ("env" | "headers", Value::Object(fields)) => {
            let set = fields.iter().filter(|(_, value)| !value.is_null());
            set.map(|(name, value)| (name.clone(), text(value))).collect()
        }
        ("oauth", Value::Bool(_)) => json!({}),
        ("oauth", Value::Object(fields)) => {
            let mut fields = fields.clone();
            respell(&mut fields, &json!(OAuthSettings::default()))?;
            if let Some(Value::String(scopes)) = fields.get("scopes") {
                fields.insert("scopes".into(), scopes.split_whitespace().collect());
            }
            fields.into()
        }
        ("start" | "share", Value::String(word)) => {
            json!(word.to_ascii_lowercase().replace('_', "-"))
        }
        (_, Value::String(number)) if known.ends_with("imeout") => {
            json!(number.parse::<f64>().map_err(|_| expected(known, key))?)
        }
        _ => value.clone(),
    })
}

fn text(value: &Value) -> Value {
    match value {
        Value::Number(_) | Value::Bool(_) => value.to_string().into(),
        _ => value.clone(),
    }
}

/// Never quotes the value, which may be a secret.
fn expected(known: &str, key: &str) -> anyhow::Error {
    let what = match known {
        "args" => "a list of text",
        "env" | "headers" => "an object of names and text",
        "oauth" => "an object of OAuth settings",
        "disabled" | "inheritEnv" => "true or false",
        "start" => "launch or on-demand",
        "share" => "all, project or client",
        "timeout" | "maxTimeout" | "startTimeout" | "idleTimeout" => "a number of seconds",
        _ => "text",
    };
    anyhow!("\"{key}\" must be {what}")
}
