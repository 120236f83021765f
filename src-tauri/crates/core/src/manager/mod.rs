//! Keeps the running servers in step with the configured ones.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use indexmap::IndexMap;
use tokio::sync::{broadcast, watch};

use crate::api::Caller;
use crate::api::servers::ServerView;
use crate::auth::{AccountRef, Auth};
use crate::config::entry::Entry;
use crate::config::id::ServerId;
use crate::services::Services;
use crate::upstream::{Failure, Peer, Request, ServerInfo};
use crate::wire::{Json, Object, Outcome};

pub struct Manager {}

/// Who is calling and from where, which decides the servers seen and the instance reached.
#[derive(Clone, Default)]
pub struct Place {
    pub client: String,
    pub caller: Caller,
    pub project: Option<PathBuf>,
}

pub struct Server {
    pub id: ServerId,
}

/// What a server offered when last asked, as the account that it has now.
pub struct Catalogue {
    pub info: ServerInfo,
    /// Definitions as the server sent them, by their own names, in a stable order.
    pub tools: IndexMap<String, Json>,
    pub prompts: IndexMap<String, Json>,
    /// By URI.
    pub resources: IndexMap<String, Json>,
    /// By URI template.
    pub templates: IndexMap<String, Json>,
}

/// The use of one connection, which keeps its instance from stopping as idle.
pub struct Lease {
    pub account: Option<AccountRef>,
    pub catalogue: Arc<Catalogue>,
}

/// Keeps a resource's updates coming, across reconnects, until dropped.
pub struct Subscription {}

/// A resource update or a log message that belongs to no call.
#[derive(Clone)]
pub struct Notice {
    pub server: Arc<Server>,
    pub method: String,
    pub params: Object,
}

impl Notice {
    /// Whether it comes from the instance that serves `place`.
    pub fn is_for(&self, _place: &Place) -> bool {
        todo!()
    }
}

/// Makes the peer that takes a server's requests for input when no client can.
pub type AskPerson = Arc<dyn Fn(&ServerId) -> Arc<dyn Peer> + Send + Sync>;

impl Manager {
    pub fn new(_services: &Arc<Services>, _auth: &Arc<Auth>, _ask_person: AskPerson) -> Arc<Self> {
        todo!()
    }

    pub fn all(&self) -> Vec<Arc<Server>> {
        todo!()
    }

    /// The servers that a caller in `project` sees, switched on or not: one for each name, by name.
    pub fn visible(&self, _project: Option<&Path>) -> Vec<Arc<Server>> {
        todo!()
    }

    /// Finds a server by its id, or by its name as seen from `project`.
    pub fn find(&self, _server: &str, _project: Option<&Path>) -> Result<Arc<Server>> {
        todo!()
    }

    /// Counts the changes to the set of servers and to any server's entry, account or catalogue.
    pub fn changes(&self) -> watch::Receiver<u64> {
        todo!()
    }

    pub fn notices(&self) -> broadcast::Receiver<Notice> {
        todo!()
    }

    /// Catches up with the accounts now, instead of a moment later.
    pub fn follow_accounts(&self) {
        todo!()
    }
}

impl Server {
    pub fn entry(&self) -> Arc<Entry> {
        todo!()
    }

    /// The entry with its variables and secrets expanded.
    pub async fn expanded(&self, _place: &Place) -> Result<Entry, Failure> {
        todo!()
    }

    /// Switched on, trusted and well-formed, so that its tools may be offered.
    pub fn is_offered(&self) -> bool {
        todo!()
    }

    pub fn view(&self) -> ServerView {
        todo!()
    }

    pub fn account(&self) -> Option<AccountRef> {
        todo!()
    }

    /// Kept through outages and restarts, and dropped when the account or target changes.
    pub fn catalogue(&self) -> Option<Arc<Catalogue>> {
        todo!()
    }

    /// Waits until it is no longer starting.
    pub async fn settled(&self) -> ServerView {
        todo!()
    }

    /// Starts the instance for `place` if need be, and waits for it. The failure says what the
    /// person must do.
    pub async fn lease(self: &Arc<Self>, _place: &Place) -> Result<Lease, Failure> {
        todo!()
    }
}

impl Lease {
    /// Fails, unsent, if the server's account has changed since the lease was taken.
    pub async fn request(&self, _request: Request) -> Result<Outcome, Failure> {
        todo!()
    }

    /// The inner error is the server's own refusal.
    pub async fn subscribe(&self, _uri: &str) -> Result<Result<Subscription, Json>, Failure> {
        todo!()
    }
}
