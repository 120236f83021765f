//! Making a draft from what people type or paste.

use anyhow::Result;

use crate::api::servers::ServerDraft;

/// Reads the words after `keyrack mcp install`, flags included, in every form that it takes.
/// `--scope project` sets `project` to `folder`.
pub fn from_words(_words: &[String], _folder: &std::path::Path) -> Result<Install> {
    todo!()
}

/// Reads a pasted URL, command line or JSON snippet.
pub fn from_text(_text: &str) -> Result<Vec<ServerDraft>> {
    todo!()
}

/// A name for a server, from its command or URL.
pub fn infer_name(_entry: &super::entry::Entry) -> String {
    todo!()
}

pub struct Install {
    pub draft: ServerDraft,
    pub replace: bool,
}
