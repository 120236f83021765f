//! The queue of messages on their way to one client, bounded by their size.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, mpsc};

use crate::limits::MB;
use crate::wire::Frame;

const ROOM: usize = 8 * MB;

#[derive(Clone)]
pub struct Outbox {
    queue: mpsc::UnboundedSender<Message>,
    room: Arc<Semaphore>,
}

/// Takes up room in its outbox until dropped.
pub struct Message {
    pub text: Vec<u8>,
    _room: OwnedSemaphorePermit,
}

impl Outbox {
    pub fn new() -> (Self, mpsc::UnboundedReceiver<Message>) {
        let (queue, messages) = mpsc::unbounded_channel();
        (Self { queue, room: Arc::new(Semaphore::new(ROOM)) }, messages)
    }

    /// Waits for room. Returns whether the client is still there.
    pub async fn send(&self, text: Vec<u8>) -> bool {
        let room = self.room.clone().acquire_many_owned(weight(&text)).await;
        room.is_ok_and(|_room| self.queue.send(Message { text, _room }).is_ok())
    }

    /// Drops the frame if the client is far behind, so that it holds up nobody.
    pub fn offer(&self, frame: &Frame) {
        let text = frame.encode();
        if let Ok(_room) = self.room.clone().try_acquire_many_owned(weight(&text)) {
            let _ = self.queue.send(Message { text, _room });
        }
    }
}

/// Capped, so that a message of any size fits, and small ones still pass beside it.
fn weight(text: &[u8]) -> u32 {
    text.len().min(ROOM / 2) as u32
}
