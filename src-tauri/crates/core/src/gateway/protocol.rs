//! The terms on which a client speaks: its revision and what it can do.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;

use crate::upstream::{Era, MODERN};
use crate::wire::meta::{self, CAPABILITIES, LOG_LEVEL, VERSION};
use crate::wire::{self, ErrorCode, Frame, Json, Object, Remains, error};

/// Newest first.
pub const LEGACY: [&str; 4] = ["2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"];

const TASKS: &str = "io.modelcontextprotocol/tasks";

/// A legacy server's way of saying that the person must first open a link.
pub const LINK_REQUIRED: ErrorCode = ErrorCode(-32042);

/// Marks the params of a request that a bridge repeats to a new host.
pub const RESUMED: &str = "keyrack/resumed";

#[derive(Clone)]
pub struct Terms {
    pub revision: &'static str,
    pub capabilities: Json,
    pub log_level: Option<LogLevel>,
}

#[derive(Clone, Copy, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum LogLevel {
    Debug,
    Info,
    Notice,
    Warning,
    Error,
    Critical,
    Alert,
    Emergency,
}

impl Terms {
    pub fn of_handshake(params: &Object) -> Self {
        let wanted = params.read::<&str>("protocolVersion");
        let capabilities = params.get("capabilities").and_then(Json::object).unwrap_or_default();
        Self {
            revision: LEGACY.into_iter().find(|known| Some(*known) == wanted).unwrap_or(LEGACY[0]),
            capabilities: without_tasks(capabilities),
            log_level: None,
        }
    }

    /// The terms that a modern request brings along.
    pub fn of_request(meta: &Object) -> Result<Self, Json> {
        let (Some(revision), Some(capabilities)) =
            (stated_revision(meta), meta.get(CAPABILITIES).and_then(Json::object))
        else {
            return Err(lacks_terms());
        };
        if revision != MODERN {
            let data = json!({ "supported": [MODERN], "requested": revision });
            let message = format!("Use {MODERN}, or initialize for an earlier revision");
            return Err(error::with_data(ErrorCode::UNSUPPORTED_PROTOCOL_VERSION, &message, &data));
        }
        let capabilities = without_tasks(capabilities);
        Ok(Self { revision: MODERN, capabilities, log_level: meta.read(LOG_LEVEL) })
    }

    pub fn era(&self) -> Era {
        if self.revision == MODERN { Era::Modern } else { Era::Legacy }
    }

    pub fn declares(&self, capability: &str) -> Option<Json> {
        self.capabilities.get(capability)
    }

    /// Whether the client has asked for log messages as grave as this one.
    pub fn wants_log(&self, message: &Object) -> bool {
        let level = message.read("level").unwrap_or(LogLevel::Info);
        self.log_level.is_some_and(|least| level >= least)
    }
}

/// Present in every modern request, and in no other.
pub fn stated_revision(meta: &Object) -> Option<String> {
    meta.read(VERSION)
}

pub fn server_info() -> Json {
    Json::of(&json!({ "name": "keyrack", "title": "Keyrack", "version": crate::VERSION }))
}

/// Finishes a list or a discovery result, which is one client's own and may change at any time.
pub fn private_result(result: Object, era: Era) -> Json {
    match era {
        Era::Legacy => result,
        Era::Modern => meta::with(result, meta::SERVER, server_info())
            .with("resultType", Json::of("complete"))
            .with("ttlMs", Json::of(&0))
            .with("cacheScope", Json::of("private")),
    }
    .to_json()
}

/// A failed tool call, in the form that a model gets to read.
pub fn tool_error(message: &str) -> Json {
    Json::of(&json!({ "content": [{ "type": "text", "text": message }], "isError": true }))
}

pub fn lacks_terms() -> Json {
    error::invalid_params(&format!(
        "Send initialize first, or {VERSION} and {CAPABILITIES} in _meta"
    ))
}

/// The encoded reply to a message that is not taken in. Its id may be unknown.
pub fn refusal(id: Option<Json>, error: Json) -> Vec<u8> {
    Frame::Response { id: id.unwrap_or(Json::NULL), outcome: Err(error) }.encode()
}

/// The refusal of a client's line that was skipped for its size.
pub fn too_long(size: usize, head: &Bytes, tail: &[u8]) -> Vec<u8> {
    let message = format!("Keyrack refused the request: {}", wire::too_large(size));
    refusal(Remains::of(head, tail).id, error::new(ErrorCode::INVALID_REQUEST, &message))
}

/// The id of an encoded reply, and whether it is a result. Both come first, so no more is read.
pub fn peek_reply(text: &[u8]) -> Option<(&[u8], bool)> {
    let rest = text.strip_prefix(br#"{"jsonrpc":"2.0","id":"#)?;
    let id = serde_json::Deserializer::from_slice(rest).into_iter::<&RawValue>().next()?.ok()?;
    let (id, rest) = rest.split_at(id.get().len());
    let succeeded = rest.starts_with(br#","result""#);
    (succeeded || rest.starts_with(br#","error""#)).then_some((id, succeeded))
}

/// Fit for a token, a session's id or a call's state.
pub fn unguessable() -> String {
    format!("{:032x}{:032x}", rand::random::<u128>(), rand::random::<u128>())
}

/// The gateway does not relay tasks, so no server may be told that the client takes them.
fn without_tasks(mut capabilities: Object) -> Json {
    capabilities.remove("tasks");
    if let Some(mut extensions) = capabilities.get("extensions").and_then(Json::object) {
        extensions.remove(TASKS);
        capabilities.set("extensions", extensions.to_json());
    }
    capabilities.to_json()
}
