//! What all servers and their supervisors share.

use std::collections::HashMap;
use std::sync::{Arc, Weak};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::{OwnedMutexGuard, Semaphore, broadcast, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::instance::Key;
use super::{AskPerson, Notice};
use crate::auth::Auth;
use crate::config::id::ServerId;
use crate::limits;
use crate::services::{Clock, Services};
use crate::upstream::{Failure, FailureKind};

const STARTS_AT_ONCE: usize = 8;
/// A start counts against the bound for this long at most, so one that hangs holds up no other.
const START_SLOT: Duration = Duration::from_secs(1);
const NOTICE_BACKLOG: usize = 1024;
const CLOCK_CHECK: Duration = Duration::from_secs(5);

type Turn = tokio::sync::Mutex<()>;

pub struct Hub {
    pub services: Arc<Services>,
    pub auth: Arc<Auth>,
    pub ask_person: AskPerson,
    pub changes: watch::Sender<u64>,
    pub notices: broadcast::Sender<Notice>,
    /// Fires when the machine has been asleep.
    pub woke: watch::Sender<()>,
    pub stopping: CancellationToken,
    pub supervisors: TaskTracker,
    /// Has no places until [`Self::allow_starts`].
    starts: Semaphore,
    turns: Mutex<HashMap<(ServerId, Key), Weak<Turn>>>,
    tool_counts: Mutex<HashMap<ServerId, usize>>,
}

impl Hub {
    pub fn new(services: &Arc<Services>, auth: &Arc<Auth>, ask_person: AskPerson) -> Arc<Self> {
        let hub = Arc::new(Self {
            services: services.clone(),
            auth: auth.clone(),
            ask_person,
            changes: watch::Sender::new(0),
            notices: broadcast::Sender::new(NOTICE_BACKLOG),
            woke: watch::Sender::new(()),
            stopping: CancellationToken::new(),
            supervisors: TaskTracker::new(),
            starts: Semaphore::new(0),
            turns: Mutex::default(),
            tool_counts: Mutex::default(),
        });
        let watching = watch_clock(services.clock.clone(), CLOCK_CHECK, hub.woke.clone());
        tokio::spawn(hub.stopping.clone().run_until_cancelled_owned(watching));
        hub
    }

    /// Counts a change, and returns the new count.
    pub fn changed(&self) -> u64 {
        self.changes.send_modify(|count| *count += 1);
        *self.changes.borrow()
    }

    /// Waits for an instance's predecessor to end, so that two copies are never alive at once.
    pub async fn take_turn(&self, server: &ServerId, key: &Key) -> OwnedMutexGuard<()> {
        let turn = {
            let mut turns = self.turns.lock();
            turns.retain(|_, turn| turn.strong_count() > 0);
            let slot = turns.entry((server.clone(), key.clone())).or_default();
            let turn = slot.upgrade().unwrap_or_default();
            *slot = Arc::downgrade(&turn);
            turn
        };
        turn.lock_owned().await
    }

    pub fn allow_starts(&self) {
        self.starts.add_permits(STARTS_AT_ONCE);
    }

    /// Runs a process's start, keeping the number of those that are just beginning bounded.
    pub async fn paced<T>(&self, start: impl Future<Output = T>) -> T {
        let slot = self.starts.acquire().await;
        let mut start = std::pin::pin!(start);
        if let Ok(started) = tokio::time::timeout(START_SLOT, &mut start).await {
            return started;
        }
        drop(slot);
        start.await
    }

    /// Records how many tools a server offers, unless that takes the total past the limit.
    pub fn count_tools(&self, server: &ServerId, count: usize) -> Result<(), Failure> {
        let mut counts = self.tool_counts.lock();
        counts.remove(server);
        if counts.values().sum::<usize>() + count > limits::TOOLS {
            let message = format!(
                "Its {count} tools would take Keyrack past the limit of {} tools. Switch another server off",
                limits::TOOLS
            );
            return Err(Failure::new(FailureKind::Broken, message));
        }
        counts.insert(server.clone(), count);
        Ok(())
    }

    pub fn forget_tools(&self, server: &ServerId) {
        self.tool_counts.lock().remove(server);
    }

    pub async fn shut_down(&self) {
        self.stopping.cancel();
        self.supervisors.close();
        self.supervisors.wait().await;
    }
}

/// Timers stand still while the machine sleeps and the wall clock does not, so a gap between
/// the two means that every connection may have died unnoticed.
async fn watch_clock(clock: Clock, every: Duration, woke: watch::Sender<()>) {
    loop {
        let before = clock();
        tokio::time::sleep(every).await;
        if Duration::from_millis(clock().abs_diff(before)) > every + 2 * CLOCK_CHECK {
            woke.send_replace(());
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicU64, Ordering};

    use super::*;

    #[tokio::test]
    async fn only_a_jump_of_the_clock_counts_as_waking() {
        let readings = Arc::new(AtomicU64::new(0));
        let counter = readings.clone();
        let clock: Clock = Arc::new(move || match counter.fetch_add(1, Ordering::Relaxed) {
            steady @ ..9 => steady * 1000,
            _ => 8 * 3_600_000,
        });
        let (woke, mut wakes) = watch::channel(());
        tokio::spawn(watch_clock(clock, Duration::from_millis(1), woke));

        wakes.changed().await.unwrap();

        assert!(readings.load(Ordering::Relaxed) > 9);
    }
}
