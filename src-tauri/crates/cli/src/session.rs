//! What a command runs with: the way to the host, and the form that its result takes.

use anyhow::{Result, bail};
use keyrack_core::api::{self, Code, Command, Event, Snapshot};
use keyrack_core::home::Home;
use keyrack_core::host::{Front, IfNoHost, Link};
use ratatui::text::Text;
use serde::Serialize;
use tokio::sync::{OnceCell, mpsc};

use crate::output;

pub struct Session {
    pub home: Home,
    pub json: bool,
    /// Opened on first use, so that wrong usage starts no host.
    link: OnceCell<Link>,
}

/// The host's state, kept current by its events.
pub struct Follower {
    pub snapshot: Snapshot,
    events: mpsc::Receiver<Event>,
    pub link: Link,
}

impl Session {
    pub fn new(home: Home, json: bool) -> Self {
        Self { home, json, link: OnceCell::new() }
    }

    pub async fn send<C: Command>(&self, command: C) -> Result<C::Reply> {
        let open = async || {
            Link::open(&self.home, Front::Command, IfNoHost::Start).await.map(|(link, _)| link)
        };
        Ok(self.link.get_or_try_init(open).await?.send(command).await?)
    }

    pub async fn follow(&self, front: Front) -> Result<Follower> {
        let (link, events) = Link::open(&self.home, front, IfNoHost::Start).await?;
        let mut follower = Follower { link, snapshot: Snapshot::default(), events };
        follower.next().await?;
        Ok(follower)
    }

    /// Prints `value` under `--json`, and `text` otherwise.
    pub fn report<'a>(&self, value: &impl Serialize, text: impl Into<Text<'a>>) -> Result<()> {
        if self.json {
            output::json(&serde_json::to_string_pretty(value)?);
        } else {
            output::result(text);
        }
        Ok(())
    }

    /// Like [`Self::report`], but a person is told `if_none` when there are no items.
    pub fn list<T: Serialize>(&self, items: &[T], text: Text, if_none: &str) -> Result<()> {
        if items.is_empty() && !self.json {
            output::note(if_none);
            return Ok(());
        }
        self.report(&items, text)
    }
}

impl Follower {
    /// Keeps following meanwhile, so the snapshot is no older than the reply.
    pub async fn send<C: Command>(&mut self, command: C) -> Result<C::Reply> {
        let link = self.link.clone();
        let mut reply = std::pin::pin!(link.send(command));
        loop {
            tokio::select! {
                biased;
                event = self.next() => drop(event?),
                reply = &mut reply => return Ok(reply?),
            }
        }
    }

    pub async fn next(&mut self) -> Result<Event> {
        let Some(mut event) = self.events.recv().await else { bail!("Keyrack has stopped") };
        match &mut event {
            Event::Snapshot(snapshot) => self.snapshot = std::mem::take(snapshot),
            event => _ = self.snapshot.apply(event),
        }
        Ok(event)
    }
}

pub fn has_code(error: &anyhow::Error, code: Code) -> bool {
    error.downcast_ref::<api::Error>().is_some_and(|error| error.code == code)
}
