//! HTTP responses: plain JSON when the reply is all there is, and an event stream otherwise.

use std::convert::Infallible;
use std::time::Duration;

use bytes::Bytes;
use futures::{StreamExt, stream};
use http::header::{ALLOW, CACHE_CONTROL, CONTENT_TYPE, WWW_AUTHENTICATE};
use http::{HeaderValue, StatusCode};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::Frame as Chunk;
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;

use crate::gateway::outbox::{Message, Outbox};
use crate::gateway::protocol;
use crate::gateway::session::Reply;
use crate::wire::{ErrorCode, error};

/// A response is never silent for longer, so that the client does not give up on it.
const KEEP_ALIVE: Duration = Duration::from_secs(15);
const COMMENT: Bytes = Bytes::from_static(b":\n\n");

pub type Response = http::Response<UnsyncBoxBody<Bytes, Infallible>>;

pub struct Refusal(pub StatusCode, pub Vec<u8>);

impl Refusal {
    pub fn new(status: StatusCode, message: &str) -> Self {
        Self(status, protocol::refusal(None, error::new(ErrorCode::INVALID_REQUEST, message)))
    }

    pub fn bad_request(reply: Vec<u8>) -> Self {
        Self(StatusCode::BAD_REQUEST, reply)
    }
}

pub fn refused(Refusal(status, reply): Refusal) -> Response {
    let mut response = json(status, reply);
    let headers = response.headers_mut();
    match status {
        StatusCode::UNAUTHORIZED => {
            headers.insert(WWW_AUTHENTICATE, HeaderValue::from_static("Bearer"))
        }
        StatusCode::METHOD_NOT_ALLOWED => {
            headers.insert(ALLOW, HeaderValue::from_static("GET, POST, DELETE"))
        }
        _ => None,
    };
    response
}

pub fn empty(status: StatusCode) -> Response {
    let mut response = Response::default();
    *response.status_mut() = status;
    response
}

/// Dropping the future or the response cancels the request. `status` gets the reply's text.
pub async fn reply(
    reply: Reply,
    outbox: Outbox,
    mut messages: UnboundedReceiver<Message>,
    status: fn(&[u8]) -> StatusCode,
) -> Response {
    let mut work = Box::pin(reply.text());
    let first = tokio::select! {
        biased;
        text = &mut work => match text {
            Some(text) if messages.is_empty() => return json(status(&text), text),
            text => return events(COMMENT, messages, deliver(async { text }, outbox)),
        },
        Some(message) = messages.recv() => event(&message),
        () = sleep(KEEP_ALIVE) => COMMENT,
    };
    events(first, messages, deliver(work, outbox))
}

/// Streams the messages until `work` is done.
pub fn stream(
    messages: UnboundedReceiver<Message>,
    work: impl Future<Output = ()> + Send + 'static,
) -> Response {
    events(COMMENT, messages, work)
}

fn events(
    first: Bytes,
    messages: UnboundedReceiver<Message>,
    work: impl Future<Output = ()> + Send + 'static,
) -> Response {
    // In a task of its own, so that a call ends in time even if the client stops reading.
    let work = AbortOnDropHandle::new(tokio::spawn(work));
    let rest = stream::unfold((messages, work), |(mut messages, mut work)| async {
        let chunk = if work.is_finished() {
            event(&messages.try_recv().ok()?)
        } else {
            tokio::select! {
                biased;
                Some(message) = messages.recv() => event(&message),
                _ = &mut work => event(&messages.try_recv().ok()?),
                () = sleep(KEEP_ALIVE) => COMMENT,
            }
        };
        Some((chunk, (messages, work)))
    });
    let chunks = stream::iter([first]).chain(rest).map(|chunk| Ok(Chunk::data(chunk)));
    let mut response = Response::new(StreamBody::new(chunks).boxed_unsync());
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("text/event-stream"));
    response.headers_mut().insert(CACHE_CONTROL, HeaderValue::from_static("no-cache"));
    response
}

async fn deliver(reply: impl Future<Output = Option<Vec<u8>>>, outbox: Outbox) {
    if let Some(text) = reply.await {
        outbox.send(text).await;
    }
}

fn event(message: &Message) -> Bytes {
    [b"data: ", &message.text[..], b"\n\n"].concat().into()
}

fn json(status: StatusCode, text: Vec<u8>) -> Response {
    let mut response = Response::new(Full::from(text).boxed_unsync());
    *response.status_mut() = status;
    response.headers_mut().insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
    response
}
