//! Turns an entry in any client's words into Keyrack's.

use anyhow::{Result, bail};
use serde_json::{Map, Value, json};

use super::command;
use super::fields::{self, Fields, items, members, text};
use super::switches::ToolFilter;
use crate::clients::known::{Dialect, Timeout, UntypedUrl};
use crate::config::entry::{Entry, Transport, path_ends_with};
use crate::config::{command_line, parse};

/// Goose's extensions that are not MCP servers.
const BUILT_IN: [&str; 4] = ["builtin", "platform", "frontend", "inline_python"];
/// Keys that describe an entry and change nothing.
const LABELS: [&str; 11] = [
    "name",
    "description",
    "displayName",
    "title",
    "bundled",
    "source",
    "gallery",
    "version",
    "registry",
    "icon",
    "comment",
];
/// Keys that Keyrack's own format has, and no client's.
const OWN_KEYS: [&str; 7] =
    ["inheritEnv", "protocol", "start", "share", "maxTimeout", "startTimeout", "idleTimeout"];
const OWN_OAUTH_KEYS: [&str; 9] = [
    "privateKey",
    "clientMetadataUrl",
    "grant",
    "tokenAuthMethod",
    "redirectHost",
    "redirectPort",
    "redirectPath",
    "issuer",
    "params",
];
/// No client that counts in seconds allows more.
const LONGEST_SECONDS: f64 = 3600.0;

pub struct Translated {
    pub entry: Entry,
    pub tools: ToolFilter,
    pub env_file: Option<String>,
    pub notes: Vec<String>,
}

pub fn translate(value: &Value, dialect: Dialect) -> Result<Translated> {
    let mut fields = Fields::new(value)?;
    fields.lift("transport");
    fields.lift("command");
    let mut own = Map::new();
    let mut notes = Vec::new();
    target(&mut fields, dialect, &mut own)?;
    own.insert("env".into(), env(&mut fields));
    own.insert("headers".into(), headers(&mut fields));
    own.insert("oauth".into(), oauth(&mut fields));
    own.insert("cwd".into(), json!(fields.take(&["cwd", "workingDirectory"])));
    let disabled = fields.flag("disabled")? == Some(true);
    own.insert("disabled".into(), json!(disabled | (fields.flag("enabled")? == Some(false))));
    own.extend(OWN_KEYS.iter().filter_map(|&key| Some((key.into(), fields.take(&[key])?))));
    timeouts(&mut fields, dialect, &mut own)?;

    let mut entry = parse::entry(&own.into())?;
    if entry.transport.is_remote() {
        (entry.command, entry.args, entry.cwd) = Default::default();
    } else {
        (entry.url, entry.headers) = Default::default();
        command::tidy(&mut entry, &mut notes)?;
    }
    let tools = ToolFilter::take(&mut fields);
    let env_file = fields.take(&["envFile"]).as_ref().map(text);
    notes.extend(left_behind(fields));
    Ok(Translated { entry, tools, env_file, notes })
}

fn target(fields: &mut Fields, dialect: Dialect, own: &mut Map<String, Value>) -> Result<()> {
    let word = fields.take(&["type", "transportType", "transport"]).as_ref().map(text);
    if word.as_ref().is_some_and(|word| BUILT_IN.contains(&word.as_str())) {
        bail!("It is built into its client, and is not an MCP server");
    }
    let mut args = match fields.take(&["args", "arguments"]) {
        Some(Value::String(line)) => json!(command_line::split(&line)?),
        args => json!(args),
    };
    let mut command = fields.take(&["command", "cmd", "path"]);
    if let Some(Value::Array(words)) = &command {
        args = words.iter().skip(1).chain(items(&args)).cloned().collect();
        command = words.first().cloned();
    }
    let http_url = fields.take(&["httpUrl"]);
    let untyped = if http_url.is_some() { UntypedUrl::Http } else { dialect.untyped_url };
    let url = http_url.or(fields.take(&["url", "serverUrl", "uri"]));
    if command.is_none() && url.is_none() && fields.take(&["settings"]).is_some() {
        bail!("It comes from an extension of its client, which alone knows how to start it");
    }
    // OpenCode's `remote` stands for either kind.
    let transport = match (word.filter(|word| !word.eq_ignore_ascii_case("remote")), &url) {
        (None, Some(url)) => json!(transport_for(text(url).trim(), untyped)),
        (word, _) => json!(word.as_deref().map(str::trim)),
    };
    let values =
        [("type", transport), ("command", json!(command)), ("args", args), ("url", json!(url))];
    own.extend(values.map(|(key, value)| (key.into(), value)));
    Ok(())
}

fn transport_for(url: &str, untyped: UntypedUrl) -> Transport {
    match (Transport::for_url(url), untyped) {
        (Transport::Http, UntypedUrl::Detected) if path_ends_with(url, "/sse") => Transport::Sse,
        (Transport::Http, UntypedUrl::Sse) if !path_ends_with(url, "/mcp") => Transport::Sse,
        (transport, _) => transport,
    }
}

fn env(fields: &mut Fields) -> Value {
    let passed_on = fields.take(&["env_vars"]).unwrap_or_default();
    let passed_on = items(&passed_on).iter().map(|name| text(name.get("name").unwrap_or(name)));
    let passed_on = passed_on.map(|name| (format!("${{{name}:-}}"), name));
    // Goose keeps these values in a store of its own.
    let asked = fields.names(&["env_keys"]).unwrap_or_default();
    let asked = asked.into_iter().map(|name| (format!("${{input:{name}}}"), name));
    with_defaults(fields.take(&["env", "environment", "envs"]), passed_on.chain(asked))
}

fn headers(fields: &mut Fields) -> Value {
    let named = fields.take(&["env_http_headers"]).unwrap_or_default();
    let named =
        members(&named).map(|(header, name)| (format!("${{{}}}", text(name)), header.clone()));
    let bearer = fields.take(&["bearer_token_env_var"]);
    let bearer =
        bearer.map(|name| (format!("Bearer ${{{}}}", text(&name)), "Authorization".into()));
    fields.lift("requestInit");
    with_defaults(fields.take(&["headers", "http_headers"]), named.chain(bearer))
}

/// Adds each value under its name, unless that name is written already.
fn with_defaults(
    written: Option<Value>,
    defaults: impl Iterator<Item = (String, String)>,
) -> Value {
    let mut written = written.filter(|value| *value != json!([])).unwrap_or_else(|| json!({}));
    if let Value::Object(fields) = &mut written {
        for (value, name) in defaults {
            fields.entry(name).or_insert(value.into());
        }
    }
    written
}

/// Takes settings by name only: Cline keeps live tokens here, which would be spent twice.
fn oauth(fields: &mut Fields) -> Value {
    let written = fields.take(&["oauth", "auth"]).unwrap_or_default();
    let mut inner = Fields::new(&written).unwrap_or_default();
    let mut either = |keys: &[&str]| inner.take(keys).or(fields.take(keys));
    let secret_key = either(&["client_secret_key"]).map(|key| format!("${{input:{}}}", text(&key)));
    let mut oauth = json!({
        "clientId": either(&["clientId", "oauth_client_id"]).as_ref().map(text),
        "clientSecret": either(&["clientSecret", "oauth_client_secret"]).as_ref().map(text).or(secret_key),
        "scopes": either(&["scopes", "scope"]).as_ref().map(fields::names).unwrap_or_default(),
        "resource": either(&["resource", "oauth_resource"]),
        "redirectPort": either(&["callbackPort"]).and_then(|port| text(&port).parse::<u16>().ok()),
    });
    if let Some(uri) = either(&["redirectUri"]).and_then(|uri| url::Url::parse(&text(&uri)).ok()) {
        oauth["redirectHost"] = json!(uri.host_str());
        oauth["redirectPort"] = json!(uri.port());
        oauth["redirectPath"] = json!(uri.path());
    }
    for key in OWN_OAUTH_KEYS {
        if let Some(value) = inner.take(&[key]) {
            oauth[key] = value;
        }
    }
    oauth
}

fn timeouts(fields: &mut Fields, dialect: Dialect, own: &mut Map<String, Value>) -> Result<()> {
    let written = fields.number("timeout")?;
    let meaning = match dialect.timeout {
        Timeout::Seconds => ("timeout", 1.0),
        Timeout::Unknown if written <= Some(LONGEST_SECONDS) => ("timeout", 1.0),
        Timeout::Unknown | Timeout::Milliseconds => ("timeout", 1000.0),
        Timeout::MillisecondsToStart => ("startTimeout", 1000.0),
    };
    for (number, (key, per_second)) in [
        (written, meaning),
        (fields.number("tool_timeout_sec")?, ("timeout", 1.0)),
        (fields.number("startup_timeout_ms")?, ("startTimeout", 1000.0)),
        (fields.number("startup_timeout_sec")?, ("startTimeout", 1.0)),
    ] {
        own.extend(number.map(|number| (key.into(), json!(number / per_second))));
    }
    Ok(())
}

fn left_behind(mut fields: Fields) -> Vec<String> {
    fields.take(&LABELS);
    let mut notes = Vec::new();
    if fields.take(&["headersHelper"]).is_some() {
        notes.push(
            "Keyrack does not run headersHelper. Add its headers to the server, or sign in".into(),
        );
    }
    let left = fields.left();
    notes.extend((!left.is_empty()).then(|| format!("Left behind: {}", left.join(", "))));
    notes
}
