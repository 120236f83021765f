//! What the bridge remembers of a session: the requests that await a reply, and those that a new
//! host must be sent again to pick the session up.

use bytes::Bytes;
use foldhash::HashMap;
use keyrack_core::gateway::{RESUMED, peek_reply};
use keyrack_core::wire::{Frame, Json, Object, error};
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::Notify;

const LISTEN: &str = "subscriptions/listen";
/// The start of the id of a replayed request, whose reply the client must not see.
const REPLAY_ID: &str = "\"keyrack-replay-";

#[derive(Default)]
pub struct Ledger {
    entries: Mutex<Entries>,
    answered: Notify,
}

#[derive(Default)]
struct Entries {
    /// The client's last line, until it has been entered below.
    unread: Option<Bytes>,
    /// By the text of the id.
    waiting: HashMap<Bytes, Message>,
    /// The answered requests that shaped the session, oldest first.
    setup: Vec<Message>,
}

/// One of the client's, read no further than need be.
struct Message(Json);

impl Ledger {
    /// Takes a client's line unread, so that the host can have it first.
    pub fn sending(&self, line: Bytes) {
        self.entries().unread = Some(line);
    }

    /// Reads that line while the host works on it.
    pub fn sent(&self) {
        drop(self.entries());
    }

    /// Notes a line from the host, and hands it to `deliver` unless it answers a replay.
    pub fn received(&self, line: Bytes, deliver: impl FnOnce(&[u8])) {
        let reply = peek_reply(&line);
        if reply.is_some_and(|(id, _)| id.starts_with(REPLAY_ID.as_bytes())) {
            return;
        }
        deliver(&line);
        if let Some(reply) = reply {
            self.close(reply);
        } else if line.starts_with(b"[") {
            let batch = Json::parse(line).ok().and_then(|json| json.items()).unwrap_or_default();
            batch.iter().filter_map(|item| peek_reply(item.bytes())).for_each(|it| self.close(it));
        }
    }

    /// The replies to the requests that no host will answer. A listener waits for the next host.
    pub fn abandon(&self, reason: &str) -> Vec<Frame> {
        let mut entries = self.entries();
        let abandoned = entries.waiting.extract_if(|_, request| !request.is(LISTEN));
        let replies = abandoned.map(|(_, request)| Frame::Response {
            id: request.id().unwrap_or(Json::NULL),
            outcome: match request.is("ping") {
                true => Ok(Object::default().to_json()),
                false => Err(error::internal(reason)),
            },
        });
        self.answered.notify_one();
        replies.collect()
    }

    /// The lines that restore the session on a new connection.
    pub fn replay(&self) -> Vec<u8> {
        let entries = self.entries();
        let setup = entries.setup.iter().zip(0..).map(|(request, number)| {
            (request, Some(Json::of(&format!("{}{number}", &REPLAY_ID[1..]))))
        });
        let listeners = entries.waiting.values().map(|request| (request, None));
        let mut lines = Vec::new();
        for (request, new_id) in setup.chain(listeners) {
            if let Ok(Frame::Request { id, method, params }) = Frame::from_json(&request.0) {
                let (id, params) = (new_id.unwrap_or(id), params.with(RESUMED, Json::of(&true)));
                lines.extend(Frame::Request { id, method, params }.encode());
                lines.push(b'\n');
            }
        }
        lines
    }

    /// Waits until every request has had its reply.
    pub async fn settled(&self) {
        while !self.entries().waiting.values().all(|request| request.is(LISTEN)) {
            self.answered.notified().await;
        }
    }

    fn close(&self, (id, succeeded): (&[u8], bool)) {
        let mut entries = self.entries();
        if let Some(request) = entries.waiting.remove(id).filter(|_| succeeded) {
            entries.remember(request);
        }
        self.answered.notify_one();
    }

    /// A reply or the host's end can overtake [`Self::sent`], so every look reads the line first.
    fn entries(&self) -> MutexGuard<'_, Entries> {
        let mut entries = self.entries.lock();
        if let Some(line) = entries.unread.take() {
            messages(line).into_iter().flatten().for_each(|message| entries.enter(message));
        }
        entries
    }
}

impl Entries {
    fn enter(&mut self, message: Message) {
        if let Some(id) = message.id() {
            self.waiting.insert(id.bytes().clone(), message);
        } else if message.is("notifications/cancelled")
            && let Some(id) = message.param("requestId")
        {
            self.waiting.remove(id.bytes());
        }
    }

    fn remember(&mut self, request: Message) {
        let uri = |request: &Message| request.param("uri")?.read::<String>();
        let Some(method) = request.0.get("method") else { return };
        match &*method.string().unwrap_or_default() {
            "initialize" => self.setup = vec![request],
            method @ ("logging/setLevel" | "resources/subscribe") => {
                self.setup.retain(|old| !old.is(method) || uri(old) != uri(&request));
                self.setup.push(request);
            }
            "resources/unsubscribe" => self.setup.retain(|old| uri(old) != uri(&request)),
            _ => {}
        }
    }
}

impl Message {
    fn is(&self, method: &str) -> bool {
        self.0.get("method").is_some_and(|own| own.is_string(method))
    }

    /// `None` unless it is a request.
    fn id(&self) -> Option<Json> {
        let present = |key| self.0.get(key).filter(|value| !value.is_null());
        present("method").and(present("id"))
    }

    fn param(&self, key: &str) -> Option<Json> {
        self.0.get("params")?.get(key)
    }
}

/// A client's keep-alive is no reason to start a host that was stopped. A line that is not JSON
/// is, since the host says what is wrong with it.
pub fn needs_host(line: Bytes) -> bool {
    let needs_reply = |message: &Message| message.id().is_some() && !message.is("ping");
    messages(line).is_none_or(|messages| messages.iter().any(needs_reply))
}

fn messages(line: Bytes) -> Option<Vec<Message>> {
    let json = Json::parse(line).ok()?;
    Some(json.items().unwrap_or_else(|| vec![json]).into_iter().map(Message).collect())
}
