//! The one gate that every tool call passes: it decides, forwards and records.

use std::sync::Arc;

use crate::api::permissions::{Answer, Decision};
use crate::config::id::ServerId;
use crate::config::settings::Settings;
use crate::manager::{AskPerson, Manager, Place, Server};
use crate::services::Services;
use crate::upstream::Peer;
use crate::wire::{Object, Outcome};

pub struct Gate {}

pub struct Call<'a> {
    pub place: &'a Place,
    pub server: &'a Arc<Server>,
    /// The server's own name for the tool.
    pub tool: &'a str,
    /// The `tools/call` params as they will be forwarded, with `name` set to `tool`.
    pub params: Object,
    /// Gets the server's progress and requests, and the gate's question when no window is open.
    pub peer: Arc<dyn Peer>,
    pub consent: Consent,
}

/// What is known of the person's will before the gate asks.
pub enum Consent {
    Unknown,
    /// The client asks the person before each call.
    ClientAsks,
    Given(Answer),
    /// The caller would rather ask the person itself.
    CallerWillAsk,
    /// A further round of a call that the gate has let through, as this account.
    Continues {
        account: Option<String>,
    },
    /// The client's selection leaves this tool out, so the call is only recorded.
    Hidden,
}

/// Why a call got no reply from its server, in words that are safe for a model to read.
#[derive(Debug, thiserror::Error)]
pub enum CallError {
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    NeedsApproval(String),
    #[error("{0}")]
    UnknownTool(String),
    #[error("{0}")]
    Failed(String),
}

impl Gate {
    pub fn new(_services: &Arc<Services>, _manager: &Arc<Manager>) -> Arc<Self> {
        Arc::new(Self {})
    }

    /// Dropping the future withdraws the question or cancels the call.
    pub async fn call(&self, _call: Call<'_>) -> Result<Outcome, CallError> {
        todo!()
    }

    /// What the rules say of a tool. Its cost does not grow with the number of rules.
    pub fn decision(&self, _server: &ServerId, _tool: &str) -> Decision {
        todo!()
    }

    /// Takes away what was allowed or denied of a server, for a rename or an undo.
    /// Called while the manager still has the server.
    pub fn detach(&self, _settings: &mut Settings, _server: &ServerId) -> Belongings {
        Belongings::default()
    }

    pub fn attach(&self, _settings: &mut Settings, _server: &ServerId, _belongings: &Belongings) {}

    /// For a server that now points at another origin or program.
    pub fn drop_allow_rules(&self, _settings: &mut Settings, _server: &ServerId) {}

    /// Refuses new calls, gives those under way a few seconds, and writes the record.
    pub async fn shut_down(&self) {}
}

#[derive(Default)]
pub struct Belongings {}

/// Servers' requests for input that wait for the person.
pub struct Questions {}

impl Questions {
    pub fn new(_services: &Arc<Services>) -> Arc<Self> {
        Arc::new(Self {})
    }

    pub fn asker(self: &Arc<Self>) -> AskPerson {
        Arc::new(|_| todo!())
    }
}
