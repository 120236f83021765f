//! Turns a reply from one revision into another. Where they agree, it is not even read.

use serde_json::json;

use super::Exchange;
use crate::gateway::protocol::LINK_REQUIRED;
use crate::upstream::Era;
use crate::wire::{ErrorCode, Json, Object, error};

/// The revision that each later kind of content came with.
const CONTENT_SINCE: [(&str, &str); 2] = [("audio", "2025-03-26"), ("resource_link", "2025-06-18")];

pub(super) fn result(result: Json, source: Era, exchange: &Exchange) -> Json {
    let revision = exchange.terms.revision;
    let is_read = exchange.method == "resources/read";
    let lacks_content = CONTENT_SINCE.iter().any(|(_, since)| revision < *since);
    let agree =
        source == exchange.terms.era() && !lacks_content && !(is_read && exchange.is_modern());
    let Some(mut object) = (!agree).then(|| result.object()).flatten() else { return result };
    if exchange.is_modern() {
        modernise(&mut object, is_read);
    } else {
        if source == Era::Modern {
            make_legacy(&mut object);
        }
        if lacks_content {
            replace_content(&mut object, revision);
        }
    }
    object.to_json()
}

/// Finishes a result that the gateway made itself.
pub fn own_result(result: Json, era: Era) -> Json {
    match result.object().filter(|_| era == Era::Modern) {
        Some(object) => object.with("resultType", Json::of("complete")).to_json(),
        None => result,
    }
}

pub fn error(error: Json, era: Era) -> Json {
    let code = match error::code(&error).filter(|_| era == Era::Modern) {
        Some(ErrorCode::RESOURCE_NOT_FOUND) => ErrorCode::INVALID_PARAMS,
        // The first is retired. The others are about Keyrack's request, and not the client's.
        Some(
            LINK_REQUIRED | ErrorCode::HEADER_MISMATCH | ErrorCode::UNSUPPORTED_PROTOCOL_VERSION,
        ) => ErrorCode::INTERNAL_ERROR,
        _ => return error,
    };
    error.object().unwrap_or_default().with("code", Json::of(&code)).to_json()
}

fn modernise(result: &mut Object, is_read: bool) {
    if result.get("resultType").is_none() {
        result.set("resultType", Json::of("complete"));
    }
    if is_read && result.read("resultType") == Some("complete") {
        result.set("ttlMs", Json::of(&result.read::<u64>("ttlMs").unwrap_or(0)));
        result.set("cacheScope", Json::of("private"));
    }
}

fn make_legacy(result: &mut Object) {
    for key in ["resultType", "ttlMs", "cacheScope"] {
        result.remove(key);
    }
    if result.get("structuredContent").is_some_and(|value| !value.text().starts_with('{')) {
        let value = result.remove("structuredContent");
        let mut content = result.get("content").and_then(Json::items).unwrap_or_default();
        let as_text = value.map(|value| text(value.text())).filter(|it| !content.contains(it));
        content.extend(as_text);
        result.set("content", Json::array(content));
    }
}

/// Describes in words the content that `revision` has no type for.
fn replace_content(result: &mut Object, revision: &str) {
    let replaced = |block: &Json| {
        let block = block.object()?;
        let kind = block.read::<&str>("type")?;
        CONTENT_SINCE.iter().find(|(newer, since)| *newer == kind && revision < *since)?;
        Some(match block.read::<String>("uri") {
            Some(uri) => text(&format!("Resource: {uri}")),
            None => text(&format!("(Left out: {kind}, which this client cannot take)")),
        })
    };
    if let Some(content) = result.get("content").and_then(Json::items) {
        result
            .set("content", Json::array(content.into_iter().map(|it| replaced(&it).unwrap_or(it))));
    }
    if let Some(messages) = result.get("messages").and_then(Json::items) {
        let in_message = |message: &Json| {
            let message = message.object()?;
            let content = replaced(message.get("content")?)?;
            Some(message.with("content", content).to_json())
        };
        let messages = messages.into_iter().map(|it| in_message(&it).unwrap_or(it));
        result.set("messages", Json::array(messages));
    }
}

fn text(text: &str) -> Json {
    Json::of(&json!({ "type": "text", "text": text }))
}
