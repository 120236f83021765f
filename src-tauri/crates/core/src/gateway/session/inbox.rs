//! Takes in a client's messages, in their order, and keeps count of its requests.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::future::{AbortHandle, AbortRegistration, Abortable, join_all};
use tokio::time::Instant;

use super::{Exchange, Session, Sharing, State};
use crate::gateway::outbox::Outbox;
use crate::gateway::protocol::{self, Terms};
use crate::upstream::Era;
use crate::wire::{ErrorCode, Frame, Json, Object, Remains, error, meta};

const MOST_RUNNING: usize = 2048;
const REPORT_EVERY: Duration = Duration::from_secs(60);

pub enum Incoming {
    One(Frame),
    /// Only 2025-03-26 has these.
    Batch(Vec<Frame>),
}

/// The reply to one request, or to a batch, yet to be worked out. Dropping it cancels.
pub struct Reply(Awaited);

enum Awaited {
    One(Box<Admitted>),
    Batch(Vec<Result<Admitted, Vec<u8>>>),
}

struct Admitted {
    exchange: Exchange,
    cancellation: AbortRegistration,
    slot: Slot,
}

/// A request's place among those under way, which it keeps until its reply is queued.
struct Slot {
    session: Arc<Session>,
    key: Json,
    handle: AbortHandle,
}

impl Incoming {
    /// The error is the reply to send.
    pub fn parse(text: Bytes) -> Result<Self, Vec<u8>> {
        let parsed = Json::parse(text.clone()).and_then(|json| match json.items() {
            Some(items) if !items.is_empty() => {
                items.iter().map(Frame::from_json).collect::<Result<_, _>>().map(Self::Batch)
            }
            _ => Frame::from_json(&json).map(Self::One),
        });
        parsed.map_err(|error| {
            // With its id, a request that is only too deep or misshapen does not go unanswered.
            let remains = Remains::of(&text, &text);
            let id = remains.id.filter(|_| !remains.is_response);
            let message = format!("Keyrack cannot read the message: {error:#}");
            protocol::refusal(id, error::new(ErrorCode::PARSE_ERROR, &message))
        })
    }
}

impl Session {
    /// `outbox` takes whatever comes before the reply. The error is a refusal to send at once.
    pub fn receive(
        self: &Arc<Self>,
        incoming: Incoming,
        outbox: &Outbox,
    ) -> Result<Option<Reply>, Vec<u8>> {
        let awaited = match incoming {
            Incoming::One(frame) => {
                self.take(frame, outbox).transpose()?.map(Box::new).map(Awaited::One)
            }
            Incoming::Batch(frames) => {
                let all: Vec<_> =
                    frames.into_iter().filter_map(|it| self.take(it, outbox)).collect();
                (!all.is_empty()).then_some(Awaited::Batch(all))
            }
        };
        Ok(awaited.map(Reply))
    }

    fn take(self: &Arc<Self>, frame: Frame, outbox: &Outbox) -> Option<Result<Admitted, Vec<u8>>> {
        match frame {
            Frame::Request { id, method, params } => {
                let admitted = self.admit(id.clone(), method, params, outbox);
                return Some(admitted.map_err(|error| protocol::refusal(Some(id), error)));
            }
            Frame::Response { id, outcome } => self.questions.answer(&id, outcome),
            Frame::Notification { method, params } => match method.as_str() {
                "notifications/cancelled" if self.sharing == Sharing::OneClient => {
                    let state = self.state.lock();
                    params.get("requestId").and_then(|id| state.running.get(id))?.abort();
                }
                "notifications/initialized" | "notifications/roots/list_changed" => {
                    self.want_roots()
                }
                _ => {}
            },
        }
        None
    }

    fn admit(
        self: &Arc<Self>,
        id: Json,
        method: String,
        params: Object,
        outbox: &Outbox,
    ) -> Result<Admitted, Json> {
        let mut state = self.state.lock();
        let meta = meta::of(&params);
        let terms = state.terms_for(&method, &params, &meta)?;
        state.viewpoint.modern = terms.era() == Era::Modern;
        state.requests += 1;
        let key = match self.sharing {
            Sharing::OneClient => id.clone(),
            Sharing::Stateless => Json::of(&state.requests),
        };
        let refuse = |message: &str| Err(error::new(ErrorCode::INVALID_REQUEST, message));
        if state.running.len() >= MOST_RUNNING {
            return refuse(&format!("A client may have at most {MOST_RUNNING} requests under way"));
        }
        if state.running.get(&key).is_some_and(|earlier| !earlier.is_aborted()) {
            return refuse("A request with this id is still under way");
        }
        let (handle, cancellation) = AbortHandle::new_pair();
        state.running.insert(key.clone(), handle.clone());
        if state.last_reported.is_none_or(|at| at.elapsed() > REPORT_EVERY) {
            state.last_reported = Some(Instant::now());
            self.gateway.roster.set_last_seen(&self.client, Some(self.gateway.services.now()));
        }
        let progress_token = meta.get(meta::PROGRESS_TOKEN).cloned();
        Ok(Admitted {
            exchange: Exchange {
                id,
                method,
                params,
                progress_token,
                terms,
                outbox: outbox.clone(),
            },
            cancellation,
            slot: Slot { session: self.clone(), key, handle },
        })
    }
}

impl State {
    fn terms_for(&mut self, method: &str, params: &Object, meta: &Object) -> Result<Terms, Json> {
        if protocol::stated_revision(meta).is_none() {
            match (method, &self.handshake) {
                ("initialize", _) => {
                    return Ok(self.handshake.insert(Terms::of_handshake(params)).clone());
                }
                (_, Some(terms)) => return Ok(terms.clone()),
                ("ping", None) => return Ok(Terms::of_handshake(params)),
                _ => {}
            }
        }
        Terms::of_request(meta)
    }
}

impl Reply {
    pub async fn send_to(self, outbox: &Outbox) {
        if let Some((text, _slots)) = self.work_out().await {
            outbox.send(text).await;
        }
    }

    /// Nothing if the client has cancelled.
    pub async fn text(self) -> Option<Vec<u8>> {
        Some(self.work_out().await?.0)
    }

    async fn work_out(self) -> Option<(Vec<u8>, Vec<Slot>)> {
        let batch = match self.0 {
            Awaited::One(request) => {
                return request.run().await.map(|(text, slot)| (text, vec![slot]));
            }
            Awaited::Batch(batch) => batch,
        };
        let replies = join_all(batch.into_iter().map(|request| async {
            match request {
                Ok(request) => request.run().await.map(|(text, slot)| (text, Some(slot))),
                Err(refusal) => Some((refusal, None)),
            }
        }));
        let (texts, slots): (Vec<_>, Vec<_>) = replies.await.into_iter().flatten().unzip();
        let text = [&b"["[..], &texts.join(&b','), b"]"].concat();
        (!texts.is_empty()).then(|| (text, slots.into_iter().flatten().collect()))
    }
}

impl Admitted {
    async fn run(self) -> Option<(Vec<u8>, Slot)> {
        let Self { exchange, cancellation, slot } = self;
        // Boxed, since a call's large future would otherwise be copied with each one around it.
        let text =
            Abortable::new(Box::pin(slot.session.reply(exchange)), cancellation).await.ok()?;
        Some((text, slot))
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.handle.abort();
        let mut state = self.session.state.lock();
        state.last_used = Instant::now();
        // After a cancel, a later request may have taken the id.
        if state.running.get(&self.key).is_some_and(AbortHandle::is_aborted) {
            state.running.remove(&self.key);
        }
    }
}
