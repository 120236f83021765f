//! What Keyrack says of itself to a server: in each request in the modern era, and in none before.

use std::sync::LazyLock;

use rmcp::model::Implementation;
use serde_json::json;

use crate::wire::meta::{self, CAPABILITIES, CLIENT, LOG_LEVEL, VERSION};
use crate::wire::{Json, Object};

/// The one revision of the modern era.
pub const MODERN: &str = "2026-07-28";

pub fn keyrack() -> Implementation {
    Implementation::new("keyrack", crate::VERSION)
}

/// All that some caller may be able to answer. A legacy server is told once, for every caller.
pub fn all_capabilities() -> Json {
    Json::of(&json!({ "elicitation": { "form": {}, "url": {} }, "roots": {}, "sampling": {} }))
}

pub fn make_modern(params: &mut Object, capabilities: Json) {
    static KEYRACK: LazyLock<Json> = LazyLock::new(|| Json::of(&keyrack()));
    meta::edit(params, |meta| {
        meta.set(VERSION, Json::of(MODERN));
        meta.set(CLIENT, KEYRACK.clone());
        meta.set(CAPABILITIES, capabilities);
    });
}

pub fn make_legacy(params: &mut Object) {
    meta::remove(params, &[VERSION, CLIENT, CAPABILITIES, LOG_LEVEL]);
}
