//! Talking to a provider. Nothing here stores anything or knows about other servers.

pub mod address;
mod assertion;
pub mod client;
pub mod discovery;
pub mod identity;
pub mod link;
pub mod redirect;
pub mod tokens;
pub mod web;

/// Text from a provider, made fit for one line of a message or a label.
pub fn excerpt(text: &str) -> String {
    const LONGEST: usize = 200;
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    let line = words.filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    line.chars().take(LONGEST).collect()
}

/// An OAuth error as `code (description)`.
pub fn describe_error(code: &str, description: Option<&str>) -> String {
    match description {
        Some(description) => format!("{} ({})", excerpt(code), excerpt(description)),
        None => excerpt(code),
    }
}
