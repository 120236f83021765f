//! Streamable HTTP: a POST for each message, answered with JSON or with a stream of events.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use http::header::{ACCEPT, CONTENT_TYPE};
use http::{HeaderName, HeaderValue, Method, StatusCode};
use indexmap::IndexMap;
use parking_lot::Mutex;
use reqwest::Response;
use tokio::sync::oneshot;
use tokio::time::{sleep, timeout};
use tokio_util::task::AbortOnDropHandle;

use super::endpoint::{Endpoint, Outgoing, Refusal, has_type};
use super::events::{self, EVENT_STREAM, Event, Events, Position};
use super::{Setback, Transport};
use crate::api::servers::LogSource;
use crate::upstream::exchange::number;
use crate::upstream::timing::Pace;
use crate::upstream::{Failure, FailureKind};
use crate::wire::headers::{self, Marks};
use crate::wire::{ErrorCode, Frame, Json, Line, Object, error};

/// How many resumptions of a reply's stream may bring nothing new.
const RESUMPTIONS: usize = 3;
/// For requests that are only a courtesy or a second opinion.
const BRIEF: Duration = Duration::from_secs(2);

pub struct Http {
    server: Arc<Server>,
    /// By tool, for those that have any.
    marks: Mutex<HashMap<String, Marks>>,
    listening: Mutex<Option<AbortOnDropHandle<()>>>,
}

struct Server {
    endpoint: Endpoint,
    session: Mutex<Option<HeaderValue>>,
}

impl Http {
    pub fn new(endpoint: Endpoint) -> Self {
        let server = Arc::new(Server { endpoint, session: Mutex::default() });
        Self { server, marks: Mutex::default(), listening: Mutex::default() }
    }

    fn repeat_in_headers(&self, method: &str, params: &Object, request: &mut Outgoing) {
        request.set(headers::METHOD, method);
        let Some(name) = headers::name_of(method, params) else { return };
        request.set(headers::NAME, &headers::encode(&name));
        if method == "tools/call"
            && let (Some(marks), Some(arguments)) =
                (self.marks.lock().get(&name), params.get("arguments"))
        {
            for (header, text) in marks.headers(arguments) {
                if let Some(text) = text {
                    request.set(header.clone(), &headers::encode(&text));
                }
            }
        }
    }
}

#[async_trait]
impl Transport for Http {
    async fn send(&self, frame: &Frame) -> Result<(), Setback> {
        let Server { endpoint, session } = &*self.server;
        let types =
            [(CONTENT_TYPE, "application/json"), (ACCEPT, "application/json, text/event-stream")];
        let mut request = self.server.outgoing(Method::POST, &types);
        request.body = Some(frame.encode().into());
        let Frame::Request { id, method, params } = frame else {
            // Any 2xx acknowledges it, whatever the body. A server may also refuse a notification
            // that it has no use for, and the next request shows whether it is well.
            endpoint.send(&request).await?;
            return Ok(());
        };
        if endpoint.exchange.is_modern() {
            self.repeat_in_headers(method, params, &mut request);
        }
        let response = endpoint.send(&request).await?;
        let id = number(id).unwrap_or_default();
        if !response.status().is_success() {
            let had_session = request.headers.contains_key(headers::SESSION);
            return self
                .server
                .refused(id, method, Refusal::read(response).await, had_session)
                .await;
        }
        if method == "initialize" {
            *session.lock() = response.headers().get(headers::SESSION).cloned();
        }
        if has_type(&response, EVENT_STREAM) {
            return Ok(self.server.read_stream(id, response).await?);
        }
        Ok(self.server.read_body(id, response).await?)
    }

    async fn established(&self) {
        if !self.server.endpoint.exchange.is_modern() {
            let (opened, on_open) = oneshot::channel();
            let listening = tokio::spawn(self.server.clone().listen(opened));
            *self.listening.lock() = Some(AbortOnDropHandle::new(listening));
            // Briefly, since some servers send no headers until they have an event.
            let _ = timeout(Duration::from_millis(250), on_open).await;
        }
    }

    async fn finish(&self) {
        self.listening.lock().take();
        let request = self.server.outgoing(Method::DELETE, &[]);
        if self.server.session.lock().take().is_some() {
            let _ = timeout(BRIEF, self.server.endpoint.send_unchallenged(&request)).await;
        }
    }

    fn cancels_by_hanging_up(&self) -> bool {
        self.server.endpoint.exchange.is_modern()
    }

    fn adopt_tools(&self, tools: &mut IndexMap<String, Json>) {
        let exchange = &self.server.endpoint.exchange;
        if !exchange.is_modern() {
            return;
        }
        let mut all = HashMap::new();
        tools.retain(|name, tool| match Marks::of(tool) {
            Ok(marks) => {
                all.extend((!marks.is_empty()).then(|| (name.clone(), marks)));
                true
            }
            Err(why) => {
                exchange
                    .log
                    .push(LogSource::Keyrack, &format!("The tool {name} is left out: {why}"));
                false
            }
        });
        *self.marks.lock() = all;
    }

    async fn diagnose(&self) -> Option<Failure> {
        let request = self.server.endpoint.outgoing(Method::GET, &[(ACCEPT, EVENT_STREAM)]);
        let first_event = async {
            let response = self.server.endpoint.send_unchallenged(&request).await.ok()?;
            Events::of(response, Position::default()).next().await.ok()?
        };
        matches!(timeout(BRIEF, first_event).await, Ok(Some(Event::Endpoint(_)))).then(speaks_sse)
    }
}

impl Server {
    fn outgoing(&self, method: Method, headers: &[(HeaderName, &'static str)]) -> Outgoing {
        let mut request = self.endpoint.outgoing(method, headers);
        if let Some(revision) = self.endpoint.exchange.revision() {
            request.set(headers::VERSION, revision.as_str());
        }
        if let Some(session) = self.session.lock().clone() {
            request.headers.insert(headers::SESSION, session);
        }
        request
    }

    async fn refused(
        &self,
        id: u64,
        method: &str,
        refusal: Refusal,
        had_session: bool,
    ) -> Result<(), Setback> {
        let status = refusal.status;
        let (is_for_us, error) = match Frame::parse(refusal.body.clone()) {
            Ok(Frame::Response { id: theirs, outcome: Err(error) })
                if error.get("code").is_some() =>
            {
                (number(&theirs) == Some(id), Some(error))
            }
            _ => (false, None),
        };
        // These are about the request, even if they use the word, so it may have been run.
        let codes =
            [ErrorCode::METHOD_NOT_FOUND, ErrorCode::INVALID_PARAMS, ErrorCode::RESOURCE_NOT_FOUND];
        let is_ordinary =
            error.as_ref().and_then(error::code).is_some_and(|code| codes.contains(&code));
        let names_session =
            String::from_utf8_lossy(&refusal.body).to_lowercase().contains("session");
        let is_expiry = match status {
            StatusCode::NOT_FOUND => names_session || !is_for_us,
            StatusCode::BAD_REQUEST => names_session,
            _ => false,
        };
        if had_session && is_expiry && !(is_ordinary && is_for_us) {
            return Err(Setback::SessionExpired);
        }
        if error.is_some() && (is_for_us || status == StatusCode::BAD_REQUEST) {
            self.endpoint.exchange.receive(Line::Text(refusal.body), Some(id)).await;
            return Ok(());
        }
        let failure = Failure::from(refusal);
        // A gateway may give up on a request that the server behind it goes on to run.
        let may_have_run = status.is_server_error() && method == "tools/call";
        Err(if may_have_run { failure.with_unknown_outcome() } else { failure }.into())
    }

    async fn read_body(&self, id: u64, response: Response) -> Result<(), Failure> {
        let exchange = &self.endpoint.exchange;
        // The reply will come on the session's own stream.
        if response.status() == StatusCode::ACCEPTED && self.session.lock().is_some() {
            return Ok(());
        }
        if has_type(&response, "text/html") {
            return Err(Failure::broken(
                "The server answered with a web page, not with MCP. Check the \"url\"",
            ));
        }
        exchange.receive(events::whole(response).await.map_err(|_| cut_off())?, Some(id)).await;
        if exchange.is_waiting(id) {
            return Err(
                Failure::broken("The server's answer holds no MCP reply").with_unknown_outcome()
            );
        }
        Ok(())
    }

    async fn read_stream(&self, id: u64, response: Response) -> Result<(), Failure> {
        let exchange = &self.endpoint.exchange;
        let mut events = Events::of(response, Position::default());
        let (mut resumed_from, mut fruitless) = (None, 0);
        loop {
            while let Ok(Some(event)) = events.next().await {
                let Event::Message(message) = event else { return Err(speaks_sse()) };
                exchange.receive(message, Some(id)).await;
                if !exchange.is_waiting(id) {
                    // Only a response that was read to its end leaves a connection to use again.
                    tokio::spawn(timeout(BRIEF, async move { events.next().await }));
                    return Ok(());
                }
            }
            let position = events.position.clone();
            fruitless = if position.last_id == resumed_from { fruitless + 1 } else { 0 };
            if exchange.is_modern() || position.last_id.is_none() || fruitless == RESUMPTIONS {
                return Err(cut_off());
            }
            sleep(position.retry.unwrap_or(Duration::from_millis(250))).await;
            resumed_from = position.last_id.clone();
            match self.open_stream(position).await {
                Ok(resumed) => events = resumed,
                Err(failure) if failure.kind == FailureKind::Unreachable => {}
                Err(_) => return Err(cut_off()),
            }
        }
    }

    /// Holds the optional stream on which a legacy server speaks unasked, until it is refused.
    async fn listen(self: Arc<Self>, opened: oneshot::Sender<()>) {
        let exchange = &self.endpoint.exchange;
        let (mut opened, mut pace, mut position) =
            (Some(opened), Pace::start(), Position::default());
        let mut has_worked = false;
        loop {
            let stream = self.open_stream(position.clone()).await;
            opened.take();
            let failure = match stream {
                Ok(mut events) => {
                    has_worked = true;
                    let end = loop {
                        match events.next().await {
                            Ok(Some(Event::Message(message))) => {
                                exchange.receive(message, None).await
                            }
                            end => break end,
                        }
                    };
                    position = events.position;
                    end.is_err().then_some(FailureKind::Unreachable)
                }
                Err(failure) => Some(failure.kind),
            };
            // Only a POST can tell whether the server or its session is gone.
            if has_worked && failure.is_some() {
                exchange.doubt.notify_one();
            }
            if !matches!(failure, None | Some(FailureKind::Unreachable | FailureKind::Call)) {
                return;
            }
            pace.wait(position.retry.unwrap_or_default()).await;
        }
    }

    async fn open_stream(&self, position: Position) -> Result<Events, Failure> {
        let mut request = self.outgoing(Method::GET, &[(ACCEPT, EVENT_STREAM)]);
        if let Some(id) = &position.last_id {
            request.set(HeaderName::from_static("last-event-id"), id);
        }
        let response = self.endpoint.send(&request).await?;
        match response.status() {
            StatusCode::OK if has_type(&response, EVENT_STREAM) => {
                Ok(Events::of(response, position))
            }
            StatusCode::CONFLICT => Err(Failure::call("The server still holds the stream before")),
            StatusCode::NOT_IMPLEMENTED => Err(Failure::broken("The server has no stream")),
            _ => Err(Refusal::read(response).await.into()),
        }
    }
}

fn cut_off() -> Failure {
    Failure::unreachable("The connection broke before the server's reply came")
        .with_unknown_outcome()
}

fn speaks_sse() -> Failure {
    Failure::broken("This server uses the older SSE transport. Set its \"type\" to \"sse\"")
}
