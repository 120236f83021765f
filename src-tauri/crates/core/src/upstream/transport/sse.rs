//! The legacy HTTP+SSE transport: one stream from the server, which names a URL for POSTs to it.

use async_trait::async_trait;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{Method, StatusCode};
use tokio::time::{Instant, timeout_at};
use tokio_util::task::AbortOnDropHandle;
use url::Url;

use super::endpoint::{Endpoint, Refusal, has_type, shown};
use super::events::{EVENT_STREAM, Event, Events, Position};
use super::{Setback, Transport};
use crate::upstream::Failure;
use crate::wire::Frame;

pub struct Sse {
    endpoint: Endpoint,
    messages: Url,
    _reading: AbortOnDropHandle<()>,
}

impl Sse {
    pub async fn open(endpoint: Endpoint, deadline: Instant) -> Result<Self, Failure> {
        let response =
            endpoint.send(&endpoint.outgoing(Method::GET, &[(ACCEPT, EVENT_STREAM)])).await?;
        if !response.status().is_success() {
            return Err(Refusal::read(response).await.into());
        }
        if !has_type(&response, EVENT_STREAM) {
            return Err(Failure::broken(
                "The server did not answer with an event stream. Check the \"url\" and the \"type\"",
            ));
        }
        let base = response.url().clone();
        let mut events = Events::of(response, Position::default());
        let named = timeout_at(deadline, named_endpoint(&mut events)).await.ok().flatten();
        let mut messages = named.and_then(|named| base.join(&named).ok()).ok_or_else(|| {
            Failure::unreachable(
                "The server's event stream named no endpoint. If it uses Streamable HTTP, set its \
                 \"type\" to \"http\"",
            )
        })?;
        if messages.origin() != endpoint.url.origin() {
            return Err(Failure::broken(format!(
                "The server wants its messages sent to another origin, {}, which would get your \
                 credentials. If that is the right one, use it in the \"url\"",
                shown(&messages)
            )));
        }
        // Both URLs have a host, so neither can fail.
        let _ = messages.set_username(endpoint.url.username());
        let _ = messages.set_password(endpoint.url.password());

        let exchange = endpoint.exchange.clone();
        let reading = tokio::spawn(async move {
            let read = async {
                // A second endpoint is a new session, which needs a new handshake.
                while let Ok(Some(Event::Message(message))) = events.next().await {
                    exchange.receive(message, None).await;
                }
                exchange.close(Failure::unreachable("The server ended its event stream"));
            };
            tokio::select! { () = read => {}, _ = exchange.closed() => {} }
        });
        Ok(Self { endpoint, messages, _reading: AbortOnDropHandle::new(reading) })
    }
}

#[async_trait]
impl Transport for Sse {
    async fn send(&self, frame: &Frame) -> Result<(), Setback> {
        let mut request =
            self.endpoint.outgoing(Method::POST, &[(CONTENT_TYPE, "application/json")]);
        (request.url, request.body) = (self.messages.clone(), Some(frame.encode().into()));
        let response = self.endpoint.send(&request).await?;
        let status = response.status();
        // Read to its end, so that the connection can be used again.
        let answer = Refusal::read(response).await;
        match status {
            _ if status.is_success() => Ok(()),
            StatusCode::NOT_FOUND if self.endpoint.exchange.revision().is_some() => {
                Err(Setback::SessionExpired)
            }
            _ if status.is_server_error() => {
                Err(Failure::from(answer).with_unknown_outcome().into())
            }
            _ => Err(Failure::from(answer).into()),
        }
    }
}

async fn named_endpoint(events: &mut Events) -> Option<String> {
    loop {
        if let Event::Endpoint(named) = events.next().await.ok()?? {
            return Some(named);
        }
    }
}
