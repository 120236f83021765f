//! One request under way: whom it is for, and how much longer it may take.

use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tokio::time::{Instant, sleep, sleep_until};
use tokio_util::sync::CancellationToken;

use super::timing::{Timeouts, in_words};
use super::{Failure, Peer};
use crate::wire::Json;

pub struct Call {
    /// Absent for Keyrack's own requests.
    pub caller: Option<Caller>,
    /// Fires when the server takes on a `subscriptions/listen`.
    pub acknowledged: Notify,
    pub ended: CancellationToken,
    idle: Duration,
    ceiling: Duration,
    clock: Mutex<Clock>,
}

pub struct Caller {
    pub peer: Arc<dyn Peer>,
    pub progress_token: Option<Json>,
}

/// Stops a call's clock until dropped, while somebody thinks about the server's question.
pub struct Pause(Arc<Call>);

struct Clock {
    started: Instant,
    renewed: Instant,
    pauses: usize,
    paused: Instant,
}

impl Call {
    pub fn forwarded(caller: Caller, timeouts: &Timeouts) -> Arc<Self> {
        Self::new(Some(caller), timeouts.idle, timeouts.ceiling)
    }

    pub fn own(limit: Duration) -> Arc<Self> {
        Self::new(None, limit, limit)
    }

    /// For a request that is a stream, or whose maker keeps the time.
    pub fn unlimited() -> Arc<Self> {
        Self::own(Duration::from_secs(365 * 86_400))
    }

    pub fn renew(&self) {
        self.clock.lock().renewed = Instant::now();
    }

    pub fn pause(self: &Arc<Self>) -> Pause {
        let mut clock = self.clock.lock();
        if clock.pauses == 0 {
            clock.paused = Instant::now();
        }
        clock.pauses += 1;
        Pause(self.clone())
    }

    /// Waits until the call is out of time. Deadlines only move later, so none needs a wake-up.
    pub async fn overdue(&self) -> Failure {
        loop {
            let (is_paused, silent_at, overlong_at) = {
                let clock = self.clock.lock();
                (clock.pauses > 0, clock.renewed + self.idle, clock.started + self.ceiling)
            };
            let now = Instant::now();
            if is_paused {
                sleep(Duration::from_millis(250)).await;
            } else if now >= silent_at {
                let setting = if self.caller.is_some() { "timeout" } else { "startTimeout" };
                return late("gave no reply and no progress for", self.idle, setting);
            } else if now >= overlong_at {
                return late("did not finish in", self.ceiling, "maxTimeout");
            } else {
                sleep_until(silent_at.min(overlong_at)).await;
            }
        }
    }

    fn new(caller: Option<Caller>, idle: Duration, ceiling: Duration) -> Arc<Self> {
        let now = Instant::now();
        let clock = Mutex::new(Clock { started: now, renewed: now, pauses: 0, paused: now });
        let (acknowledged, ended) = Default::default();
        Arc::new(Self { caller, acknowledged, ended, idle, ceiling, clock })
    }
}

impl Drop for Pause {
    fn drop(&mut self) {
        let mut clock = self.0.clock.lock();
        clock.pauses -= 1;
        if clock.pauses == 0 {
            let length = clock.paused.elapsed();
            clock.started += length;
            clock.renewed = Instant::now();
        }
    }
}

fn late(what: &str, limit: Duration, setting: &str) -> Failure {
    Failure::unreachable(format!(
        "The request timed out and was cancelled: the server {what} {}. If it needs longer, \
         raise its \"{setting}\"",
        in_words(limit)
    ))
}
