//! JSON-RPC error objects.

use serde_json::{Value, json};

use super::{ErrorCode, Json};

pub fn new(code: ErrorCode, message: &str) -> Json {
    Json::of(&json!({ "code": code, "message": message }))
}

pub fn with_data(code: ErrorCode, message: &str, data: &Value) -> Json {
    Json::of(&json!({ "code": code, "message": message, "data": data }))
}

pub fn internal(message: &str) -> Json {
    new(ErrorCode::INTERNAL_ERROR, message)
}

pub fn invalid_params(message: &str) -> Json {
    new(ErrorCode::INVALID_PARAMS, message)
}

pub fn code(error: &Json) -> Option<ErrorCode> {
    error.get("code")?.read()
}

pub fn reason(error: &Json) -> String {
    let message = error.get("message").and_then(|message| message.read());
    message.unwrap_or_else(|| "no reason was given".into())
}
