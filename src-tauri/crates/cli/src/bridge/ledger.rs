//! What the bridge remembers of a session: the requests that await a reply, and those that a new
//! host must be sent again to pick the session up.

use std::collections::HashMap;

use bytes::Bytes;
use keyrack_core::gateway::{RESUMED, peek_reply};
use keyrack_core::wire::{self, Frame, Json, Object};
use serde_json::value::RawValue;
use tokio::sync::watch;

const LISTEN: &str = "subscriptions/listen";
/// The start of the id of a replayed request, whose reply the client must not see.
const REPLAY_ID: &str = "\"keyrack-replay-";

#[derive(Default)]
pub struct Ledger(watch::Sender<Entries>);

#[derive(Default)]
struct Entries {
    /// The client's last line, until it has been entered below.
    unread: Option<Bytes>,
    /// By the text of the id.
    waiting: HashMap<Vec<u8>, Request>,
    /// The answered requests that shaped the session, oldest first.
    setup: Vec<Request>,
}

struct Request {
    id: Json,
    method: String,
    params: Object,
}

impl Ledger {
    /// Takes a client's line unread, so that the host can have it first.
    pub fn sending(&self, line: Bytes) {
        self.update(|entries| entries.unread = Some(line));
    }

    /// Reads that line while the host works on it.
    pub fn sent(&self) {
        self.update(|_| {});
    }

    /// Notes a line from the host, and hands it to `deliver` unless it answers a replay.
    pub fn received(&self, line: &[u8], deliver: impl FnOnce(&[u8])) {
        let reply = peek_reply(line);
        if reply.is_some_and(|(id, _)| id.starts_with(REPLAY_ID.as_bytes())) {
            return;
        }
        deliver(line);
        if line.starts_with(b"[") {
            let batch: Vec<&RawValue> = serde_json::from_slice(line).unwrap_or_default();
            let replies = batch.iter().filter_map(|item| peek_reply(item.get().as_bytes()));
            replies.for_each(|reply| self.close(reply));
        } else if let Some(reply) = reply {
            self.close(reply);
        }
    }

    /// The replies to the requests that no host will answer. A listener waits for the next host.
    pub fn abandon(&self, reason: &str) -> Vec<Frame> {
        let mut replies = Vec::new();
        self.update(|entries| {
            for (_, request) in entries.waiting.extract_if(|_, request| request.method != LISTEN) {
                let outcome = match request.method.as_str() {
                    "ping" => Ok(Object::default().to_json()),
                    _ => Err(wire::error(-32603, reason)),
                };
                replies.push(Frame::Response { id: request.id, outcome });
            }
        });
        replies
    }

    /// The lines that restore the session on a new connection.
    pub fn replay(&self) -> Vec<u8> {
        let entries = self.0.borrow();
        let setup =
            entries.setup.iter().enumerate().map(|(number, request)| {
                (Json::of(&format!("{}{number}", &REPLAY_ID[1..])), request)
            });
        let listeners = entries.waiting.values().map(|request| (request.id.clone(), request));
        let mut lines = Vec::new();
        for (id, Request { method, params, .. }) in setup.chain(listeners) {
            let params = params.clone().with(RESUMED, Json::of(&true));
            Frame::Request { id, method: method.clone(), params }.encode(&mut lines);
            lines.push(b'\n');
        }
        lines
    }

    /// Waits until every request has had its reply.
    pub async fn settled(&self) {
        let is_settled =
            |entries: &Entries| entries.waiting.values().all(|request| request.method == LISTEN);
        let _ = self.0.subscribe().wait_for(is_settled).await;
    }

    fn close(&self, (id, succeeded): (&[u8], bool)) {
        self.update(|entries| {
            if let Some(request) = entries.waiting.remove(id).filter(|_| succeeded) {
                entries.remember(request);
            }
        });
    }

    /// A reply or the host's end can overtake [`Self::sent`], so every change reads the line first.
    fn update(&self, change: impl FnOnce(&mut Entries)) {
        self.0.send_modify(|entries| {
            if let Some(line) = entries.unread.take() {
                frames(line).into_iter().for_each(|frame| entries.enter(frame));
            }
            change(entries);
        });
    }
}

impl Entries {
    fn enter(&mut self, frame: Frame) {
        match frame {
            Frame::Request { id, method, params } => {
                self.waiting.insert(id.bytes().to_vec(), Request { id, method, params });
            }
            Frame::Notification { method, params } if method == "notifications/cancelled" => {
                if let Some(id) = params.get("requestId") {
                    self.waiting.remove(&id.bytes()[..]);
                }
            }
            _ => {}
        }
    }

    fn remember(&mut self, request: Request) {
        let uri = |request: &Request| request.params.read::<String>("uri");
        match request.method.as_str() {
            "initialize" => self.setup = vec![request],
            "logging/setLevel" | "resources/subscribe" => {
                self.setup.retain(|old| old.method != request.method || uri(old) != uri(&request));
                self.setup.push(request);
            }
            "resources/unsubscribe" => self.setup.retain(|old| uri(old) != uri(&request)),
            _ => {}
        }
    }
}

/// A client's keep-alive is no reason to start a host that was stopped.
pub fn needs_host(line: Bytes) -> bool {
    frames(line)
        .iter()
        .any(|frame| matches!(frame, Frame::Request { method, .. } if method != "ping"))
}

/// The frames in a client's line. What does not parse is left for the host to refuse.
fn frames(line: Bytes) -> Vec<Frame> {
    let items = Json::parse(line).map(|json| json.items().unwrap_or_else(|| vec![json]));
    items.iter().flatten().flat_map(Frame::from_json).collect()
}
