//! Who signed in, as far as the provider tells.
//!
//! No signature is checked: these claims came straight from the provider's token endpoint, and
//! they only label accounts and tell them apart.

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use http::header::{ACCEPT, AUTHORIZATION};
use serde_json::Value;

use super::discovery::Provider;
use super::excerpt;
use super::tokens::Grant;
use super::web::{Step, Web};

const NAMES: [&str; 4] = ["email", "preferred_username", "name", "username"];

/// One person in two organisations is two identities.
const TENANTS: [&str; 3] = ["tid", "org_id", "organization_id"];

pub struct Identity {
    pub subject: Option<String>,
    pub name: Option<String>,
}

/// Reads the ID token, the userinfo endpoint and the access token's claims, in that order.
pub async fn identify(web: &Web, provider: &Provider, grant: &Grant) -> Identity {
    let mut sources: Vec<_> = grant.id_token.as_deref().and_then(claims).into_iter().collect();
    if first(&sources, &NAMES).is_none() {
        sources.extend(userinfo(web, provider, &grant.access).await);
    }
    sources.extend(claims(&grant.access));
    let subject =
        first(&sources, &["sub", "email"]).map(|person| match first(&sources, &TENANTS) {
            Some(tenant) => format!("{tenant}/{person}"),
            None => person,
        });
    Identity { subject, name: first(&sources, &NAMES).map(|name| excerpt(&name)) }
}

async fn userinfo(web: &Web, provider: &Provider, token: &str) -> Option<Value> {
    let request = http::Request::get(provider.endpoint("userinfo_endpoint").await?.as_str())
        .header(ACCEPT, "application/json")
        .header(AUTHORIZATION, format!("Bearer {token}"));
    let reply = web.send(Step::Identity, request.body(Vec::new()).ok()?).await.ok()?;
    serde_json::from_slice(reply.body()).ok().filter(|_| reply.status().is_success())
}

fn claims(token: &str) -> Option<Value> {
    serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(token.split('.').nth(1)?).ok()?).ok()
}

fn first(sources: &[Value], names: &[&str]) -> Option<String> {
    let mut values = names.iter().flat_map(|name| sources.iter().map(move |source| &source[name]));
    values.find_map(|value| match value {
        Value::String(text) if !text.trim().is_empty() => Some(text.clone()),
        Value::Number(number) => Some(number.to_string()),
        _ => None,
    })
}
