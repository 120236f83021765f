//! Hands each HTTP request to its client's session.

use std::sync::Arc;

use http::{HeaderMap, HeaderValue, Method, Request, StatusCode};
use http_body_util::{BodyExt, Limited};
use hyper::body::{Body, Incoming as RequestBody};

use super::checks::{self, header};
use super::responses::{self, Refusal, Response};
use crate::gateway::outbox::Outbox;
use crate::gateway::session::{Incoming, Session};
use crate::gateway::{Gateway, protocol};
use crate::limits::{MB, MESSAGE_BYTES};
use crate::wire::headers::SESSION;
use crate::wire::{ErrorCode, Frame, error};

impl Gateway {
    pub(super) async fn respond(
        self: &Arc<Self>,
        request: Request<RequestBody>,
    ) -> Result<Response, Refusal> {
        let (head, body) = request.into_parts();
        let headers = &head.headers;
        checks::is_local(headers)?;
        let token = checks::token_digest(headers);
        let client = self.http.authenticate(token.as_deref())?;
        if head.uri.path().trim_end_matches('/') != super::PATH {
            let message = format!("Keyrack's address is {}", self.http.url());
            return Err(Refusal::new(StatusCode::NOT_FOUND, &message));
        }
        match head.method {
            Method::POST => {
                let incoming = read(body).await?;
                // The token may have been revoked while the body was on its way.
                self.post(&self.http.authenticate(token.as_deref())?, headers, incoming).await
            }
            Method::GET if headers.contains_key(SESSION) => {
                let (outbox, messages) = Outbox::new();
                Ok(responses::stream(messages, self.session(&client, headers)?.follow(outbox)))
            }
            Method::DELETE if headers.contains_key(SESSION) => {
                self.session(&client, headers)?.close();
                Ok(responses::empty(StatusCode::OK))
            }
            _ => Err(Refusal::new(StatusCode::METHOD_NOT_ALLOWED, "Without a session, use POST")),
        }
    }

    async fn post(
        self: &Arc<Self>,
        client: &str,
        headers: &HeaderMap,
        incoming: Incoming,
    ) -> Result<Response, Refusal> {
        let is_modern = checks::is_modern(headers, &incoming);
        let mut new_id = None;
        let session = match &incoming {
            Incoming::One(Frame::Request { id, method, params }) if is_modern => {
                let session = self.http.sessions.stateless(self, client);
                checks::mirrors_body(headers, method, params, &session).map_err(|error| {
                    Refusal::bad_request(protocol::refusal(Some(id.clone()), error))
                })?;
                session
            }
            Incoming::One(_) if is_modern => return Ok(responses::empty(StatusCode::ACCEPTED)),
            Incoming::One(Frame::Request { method, .. }) if method == "initialize" => {
                let (id, session) = self.http.sessions.open(self, client).ok_or_else(|| {
                    Refusal::new(
                        StatusCode::TOO_MANY_REQUESTS,
                        "This client has too many sessions in use",
                    )
                })?;
                new_id = HeaderValue::try_from(id).ok();
                session
            }
            _ => self.session(client, headers)?,
        };
        let (outbox, messages) = Outbox::new();
        let Some(reply) = session.receive(incoming, &outbox).map_err(Refusal::bad_request)? else {
            return Ok(responses::empty(StatusCode::ACCEPTED));
        };
        let status = if is_modern { modern_status } else { |_: &[u8]| StatusCode::OK };
        let mut response = responses::reply(reply, outbox, messages, status).await;
        if let Some(id) = new_id {
            response.headers_mut().insert(SESSION, id);
        }
        Ok(response)
    }

    fn session(&self, client: &str, headers: &HeaderMap) -> Result<Arc<Session>, Refusal> {
        let id = header(headers, &SESSION).ok_or_else(|| {
            Refusal::new(
                StatusCode::BAD_REQUEST,
                "Send initialize first, and then its Mcp-Session-Id",
            )
        })?;
        self.http.sessions.find(client, id).ok_or_else(|| {
            Refusal::new(StatusCode::NOT_FOUND, "The session has ended. Send initialize again")
        })
    }
}

async fn read(body: RequestBody) -> Result<Incoming, Refusal> {
    let too_large = || {
        let message =
            format!("The request is cut short or over the limit of {} MB", MESSAGE_BYTES / MB);
        Refusal::new(StatusCode::PAYLOAD_TOO_LARGE, &message)
    };
    if body.size_hint().lower() > MESSAGE_BYTES as u64 {
        return Err(too_large());
    }
    let text = Limited::new(body, MESSAGE_BYTES).collect().await.map_err(|_| too_large())?;
    Incoming::parse(text.to_bytes()).map_err(Refusal::bad_request)
}

/// Since 2026-07-28 these two errors have a status of their own.
fn modern_status(reply: &[u8]) -> StatusCode {
    let has_failed = protocol::peek_reply(reply).is_some_and(|(_, succeeded)| !succeeded);
    match has_failed.then(|| Frame::parse(reply.to_vec().into())) {
        Some(Ok(Frame::Response { outcome: Err(error), .. })) => match error::code(&error) {
            Some(ErrorCode::METHOD_NOT_FOUND) => StatusCode::NOT_FOUND,
            Some(ErrorCode::MISSING_REQUIRED_CLIENT_CAPABILITY) => StatusCode::BAD_REQUEST,
            _ => StatusCode::OK,
        },
        _ => StatusCode::OK,
    }
}
