//! One connection to one MCP server, over any transport and in either protocol era.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};

use crate::api::servers::{About, LogLine, LogSource};
use crate::config::entry::Entry;
use crate::config::id::ServerId;
use crate::services::Services;
use crate::wire::{Json, Object, Outcome};

pub struct Target {
    /// With every variable and secret expanded.
    pub entry: Entry,
    /// Where a process runs, and what a relative `cwd` or `command` starts from.
    pub folder: PathBuf,
    /// The answer to `roots/list` outside any call.
    pub root: Option<PathBuf>,
    /// The era that it spoke last time, to be tried first.
    pub known_era: Option<Era>,
    /// Absent for stdio, and for a server with its own `Authorization` header.
    pub credentials: Option<Arc<dyn Credentials>>,
    pub log: Arc<ServerLog>,
    /// Gets the notifications that belong to no call, and the requests for input that cannot
    /// be traced to one. Change notices arrive in their legacy form in both eras.
    pub listener: Arc<dyn Peer>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Era {
    /// Up to 2025-11-25, with a handshake.
    Legacy,
    /// From 2026-07-28, stateless.
    Modern,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ServerInfo {
    pub about: About,
    pub era: Era,
    pub capabilities: Json,
}

/// Why a connection or a request failed, in words for a person.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub kind: FailureKind,
    /// The first line stands alone. Later lines may hold details, such as the end of stderr.
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FailureKind {
    /// The network or the far end is away. Worth trying again for as long as it takes.
    Unreachable,
    /// The process ended. Worth trying again, unless it keeps happening.
    Exited,
    /// Trying again cannot help until the person changes something.
    Broken,
    NeedsSignIn,
    Locked,
    /// The server now has another account, so this connection must be replaced.
    AccountChanged,
    /// This request failed, and the connection is fine.
    Call,
}

impl Failure {
    pub fn new(kind: FailureKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }
}

/// Where a connection gets its bearer tokens. One value serves one account, or none, for life.
#[async_trait]
pub trait Credentials: Send + Sync {
    async fn bearer(&self) -> Result<Option<SecretString>, Failure>;

    /// Called on a 401 or 403. `Ok` means that the request is worth sending once more.
    async fn challenged(
        &self,
        sent: Option<&SecretString>,
        challenge: Challenge,
    ) -> Result<(), Failure>;
}

#[derive(Clone, Debug)]
pub struct Challenge {
    pub status: u16,
    pub www_authenticate: Option<String>,
}

/// Whoever a server talks back to.
#[async_trait]
pub trait Peer: Send + Sync {
    /// Client capabilities: what [`Self::ask`] can answer.
    fn capabilities(&self) -> Json;

    /// Progress arrives under the caller's own token. Must not block.
    fn notify(&self, method: &str, params: Object);

    /// Elicitation, sampling or roots.
    async fn ask(&self, method: &str, params: Object) -> Outcome;

    /// If true, a modern server's `input_required` result is handed back as it is. Otherwise the
    /// session answers it through [`Self::ask`] and sends the request again.
    fn takes_input_required(&self) -> bool {
        false
    }
}

pub struct Request {
    pub method: String,
    /// The session adds or removes the `_meta` keys of its era, and maps the progress token.
    pub params: Object,
    pub peer: Arc<dyn Peer>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ListKind {
    Tools,
    Prompts,
    Resources,
    Templates,
}

pub struct Session {}

impl Session {
    /// Dropping the future, or the session, ends whatever it started.
    pub async fn connect(_services: &Arc<Services>, _target: Target) -> Result<Self, Failure> {
        todo!()
    }

    pub fn info(&self) -> &ServerInfo {
        todo!()
    }

    /// Dropping the future cancels the request. One that may have run is never sent again.
    pub async fn request(&self, _request: Request) -> Result<Outcome, Failure> {
        todo!()
    }

    /// Every page, without duplicates. Empty if the server does not offer that kind.
    pub async fn list(&self, _kind: ListKind) -> Result<Vec<Json>, Failure> {
        todo!()
    }

    /// Makes these the resources whose updates reach the listener.
    pub async fn set_subscriptions(&self, _uris: Vec<String>) -> Result<Outcome, Failure> {
        todo!()
    }

    /// How long since the server last said anything.
    pub fn quiet_for(&self) -> Duration {
        todo!()
    }

    /// Checks that the server still answers.
    pub async fn probe(&self) -> Result<(), Failure> {
        todo!()
    }

    /// Waits until the connection is lost.
    pub async fn closed(&self) -> Failure {
        todo!()
    }

    /// Fails the requests under way, and returns once the whole process tree has ended.
    pub async fn stop(&self) {
        todo!()
    }
}

/// A server's recent output, in memory, on disk and on the board, with its secrets hidden.
pub struct ServerLog {}

impl ServerLog {
    pub fn new(_services: &Arc<Services>, _server: &ServerId) -> Arc<Self> {
        Arc::new(Self {})
    }

    /// Adds values that must never be shown.
    pub fn hide(&self, _secrets: impl IntoIterator<Item = String>) {}

    pub fn redact(&self, text: &str) -> String {
        text.into()
    }

    pub fn push(&self, _source: LogSource, _text: &str) {}

    pub fn lines(&self) -> Vec<LogLine> {
        Vec::new()
    }
}
