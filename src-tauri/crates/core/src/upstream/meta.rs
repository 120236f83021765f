//! The `_meta` keys that carry a modern request's context, which a legacy one leaves out.

use rmcp::model::{Implementation, ProtocolVersion};
use serde_json::json;

use crate::wire::{Json, Object};

pub const MODERN: ProtocolVersion = ProtocolVersion::V_2026_07_28;

pub const PROGRESS_TOKEN: &str = "progressToken";
pub const LOG_LEVEL: &str = "io.modelcontextprotocol/logLevel";
pub const SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";
const VERSION: &str = "io.modelcontextprotocol/protocolVersion";
const CLIENT: &str = "io.modelcontextprotocol/clientInfo";
const CAPABILITIES: &str = "io.modelcontextprotocol/clientCapabilities";

pub fn keyrack() -> Implementation {
    Implementation::new("keyrack", crate::VERSION)
}

/// All that some caller may be able to answer. A legacy server is told once, for every caller.
pub fn all_capabilities() -> Json {
    Json::of(&json!({ "elicitation": { "form": {}, "url": {} }, "roots": {}, "sampling": {} }))
}

pub fn get(params: &Object, key: &str) -> Option<Json> {
    params.get("_meta")?.get(key).filter(|value| !value.is_null())
}

pub fn make_modern(params: &mut Object, capabilities: Json) {
    edit(params, |meta| {
        meta.set(VERSION, Json::of(&MODERN));
        meta.set(CLIENT, Json::of(&keyrack()));
        meta.set(CAPABILITIES, capabilities);
    });
}

pub fn make_legacy(params: &mut Object) {
    remove(params, &[VERSION, CLIENT, CAPABILITIES, LOG_LEVEL]);
}

pub fn remove(params: &mut Object, keys: &[&str]) {
    if params.get("_meta").is_some() {
        edit(params, |meta| keys.iter().for_each(|key| drop(meta.remove(key))));
    }
}

pub fn edit(params: &mut Object, change: impl FnOnce(&mut Object)) {
    let mut meta = params.get("_meta").and_then(Json::object).unwrap_or_default();
    change(&mut meta);
    if meta.is_empty() {
        params.remove("_meta");
    } else {
        params.set("_meta", meta.to_json());
    }
}
