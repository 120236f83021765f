//! Other clients' config files: importing their servers, and pointing them at Keyrack.

use std::path::PathBuf;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::config::entry::Transport;

commands! {
    /// Reads `file`, or every known client's files on this machine. Changes nothing.
    PreviewImport { file: Option<PathBuf> } -> ImportPreview;
    /// Imports the chosen servers of that preview, or all. Replies with their ids.
    Import { file: Option<PathBuf>, chosen: Option<Vec<ImportChoice>> } -> Vec<String>;
    /// Every client that Keyrack knows how to connect.
    FindClients {} -> Vec<FoundClient>;
    ConnectClient {
        client: String,
        /// Also take out the entries that Keyrack now serves.
        take_over: bool,
        asks_itself: bool,
        dry_run: bool,
    } -> FileChange;
    DisconnectClient { client: String, dry_run: bool } -> FileChange;
    /// The client's file as it was before Keyrack last changed it, secrets and all.
    ReadClientBackup { client: String } -> String;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ImportPreview {
    pub servers: Vec<ImportCandidate>,
    pub skipped: Vec<Skipped>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ImportCandidate {
    /// Identifies it in `ImportChoice`.
    pub key: String,
    /// The name that it will have in Keyrack.
    pub name: String,
    pub transport: Transport,
    pub disabled: bool,
    pub target: String,
    /// The clients or files that have it.
    pub sources: Vec<String>,
    pub project: Option<PathBuf>,
    /// The URL behind an `mcp-remote` wrapper, which Keyrack can reach by itself.
    pub native_url: Option<String>,
    /// Values that the file leaves to be asked for.
    pub inputs: Vec<ImportInput>,
    /// What was renamed, translated or left behind.
    pub notes: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ImportInput {
    pub id: String,
    pub description: String,
    pub password: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Skipped {
    pub name: String,
    pub reason: String,
    pub source: String,
}

#[derive(Clone, Serialize, Deserialize, TS)]
pub struct ImportChoice {
    pub key: String,
    /// Use `nativeUrl` in place of the wrapper.
    pub native: bool,
    pub inputs: IndexMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct FoundClient {
    /// Also its name among Keyrack's clients.
    pub id: String,
    pub title: String,
    pub file: Option<PathBuf>,
    pub installed: bool,
    pub entry: EntryState,
    /// Whether it asks before each call unless told otherwise.
    pub asks_itself: bool,
}

/// The state of Keyrack's entry in a client's file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum EntryState {
    Absent,
    Current,
    /// It names a program that is gone.
    Stale,
    /// Keyrack wrote it, and something has taken it out since.
    Undone,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct FileChange {
    pub file: Option<PathBuf>,
    /// A unified diff, with secrets masked. Empty if nothing changes.
    pub diff: String,
    /// The entries that Keyrack serves, and could take out.
    pub served: Vec<String>,
    /// Text to add by hand, when Keyrack cannot write the file.
    pub paste: Option<String>,
    /// What to do next, such as restarting the client.
    pub note: Option<String>,
}
