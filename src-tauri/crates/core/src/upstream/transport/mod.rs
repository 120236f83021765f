//! The four ways to reach a server. Each sends raw frames, and gives what it reads to the exchange.

mod endpoint;
mod events;
mod http;
mod obituary;
mod sse;
mod stdio;
mod ws;

use std::sync::Arc;

use async_trait::async_trait;
use indexmap::IndexMap;
use tokio::time::Instant;

use super::exchange::Exchange;
use super::{Failure, Target};
use crate::config::entry::Transport as Kind;
use crate::services::Services;
use crate::wire::{Frame, Json};

/// How many frames may wait for a pipe or socket before their senders wait too.
const QUEUE: usize = 16;

#[async_trait]
pub trait Transport: Send + Sync {
    /// Where a reply comes in the request's own response, this lasts until that has been read.
    async fn send(&self, frame: &Frame) -> Result<(), Setback>;

    /// Called once the handshake is done.
    async fn established(&self) {}

    /// Called after the exchange has closed. Returns when nothing is left running.
    async fn finish(&self) {}

    /// Whether dropping [`Self::send`] is all that cancelling a request takes.
    fn cancels_by_hanging_up(&self) -> bool {
        false
    }

    /// Sees the server's tools, by name, and takes out those that cannot be called this way.
    fn adopt_tools(&self, _tools: &mut IndexMap<String, Json>) {}

    /// A better reason for a refused handshake, if one can be found.
    async fn diagnose(&self) -> Option<Failure> {
        None
    }

    /// Lines to add to a failure's message, each after a line break.
    fn details(&self) -> String {
        String::new()
    }
}

pub enum Setback {
    /// The server refused the request unrun, because it has forgotten the session.
    SessionExpired,
    Failed(Failure),
}

pub async fn open(
    services: &Services,
    target: &Target,
    exchange: Arc<Exchange>,
    deadline: Instant,
) -> Result<Box<dyn Transport>, Failure> {
    let endpoint = endpoint::Endpoint::new(services, target, exchange.clone());
    Ok(match target.entry.transport {
        Kind::Stdio => Box::new(stdio::Stdio::open(services, target, exchange).await?),
        Kind::Http => Box::new(http::Http::new(endpoint.await?)),
        Kind::Sse => Box::new(sse::Sse::open(endpoint.await?, deadline).await?),
        Kind::Ws => Box::new(ws::Ws::open(endpoint.await?).await?),
    })
}

impl From<Failure> for Setback {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure)
    }
}

impl From<Setback> for Failure {
    fn from(setback: Setback) -> Self {
        match setback {
            Setback::SessionExpired => {
                Self::unreachable("The server forgot a session that it had only just opened")
            }
            Setback::Failed(failure) => failure,
        }
    }
}
