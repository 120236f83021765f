//! One connection to one MCP server, over any transport and in either protocol era.
//!
//! From the bottom up: a `transport` carries raw frames; the `exchange` routes those that arrive;
//! a `channel` makes calls over the two; `lifecycle` lets rmcp run the MCP session on a channel;
//! `handshake` finds the era; and [`Session`] is what the rest of Keyrack uses.

mod call;
mod channel;
mod exchange;
mod handshake;
mod input;
mod lifecycle;
mod lists;
mod log;
mod meta;
mod session;
mod subscriptions;
mod timing;
mod transport;

use std::path::PathBuf;
use std::sync::Arc;

use async_trait::async_trait;
use secrecy::SecretString;
use serde::{Deserialize, Serialize};

pub use log::ServerLog;
pub use session::Session;

use crate::api::servers::About;
use crate::config::entry::Entry;
use crate::wire::{Json, Object, Outcome};

#[derive(Clone)]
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

    fn broken(message: impl Into<String>) -> Self {
        Self::new(FailureKind::Broken, message)
    }

    fn unreachable(message: impl Into<String>) -> Self {
        Self::new(FailureKind::Unreachable, message)
    }

    fn call(message: impl Into<String>) -> Self {
        Self::new(FailureKind::Call, message)
    }

    fn stopped() -> Self {
        Self::new(FailureKind::Exited, "The server was stopped")
    }

    /// For a request that was lost after it may have reached the server.
    fn with_unknown_outcome(self) -> Self {
        let (first, details) =
            self.message.split_at(self.message.find('\n').unwrap_or(self.message.len()));
        let warning = "The outcome is unknown, so the request was not sent again";
        if first.ends_with(warning) {
            return self;
        }
        Self::new(self.kind, format!("{}. {warning}{details}", first.trim_end_matches('.')))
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
    /// The request was refused once already, and will not be sent a third time.
    pub is_retry: bool,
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

/// The message of a JSON-RPC error object.
fn reason(error: &Json) -> String {
    let message = error.get("message").and_then(|message| message.read());
    message.unwrap_or_else(|| "no reason was given".into())
}

fn has_code(error: &Json, code: rmcp::model::ErrorCode) -> bool {
    error.get("code").and_then(|code| code.read()) == Some(code.0)
}
