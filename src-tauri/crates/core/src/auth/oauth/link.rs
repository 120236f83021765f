//! The link that the browser opens, and the checks on what it comes back with.

use std::collections::HashMap;

use anyhow::{Context, Result, bail, ensure};
use indexmap::{IndexMap, IndexSet};
use oauth2::basic::BasicClient;
use oauth2::{AuthUrl, ClientId, CsrfToken, PkceCodeChallenge, PkceCodeVerifier, RedirectUrl};
use url::Url;

use super::discovery::Provider;
use super::{describe_error, excerpt};
use crate::config::entry::OAuthSettings;

pub const OFFLINE_ACCESS: &str = "offline_access";

/// `oauth.params` cannot replace these.
const FIXED: [&str; 6] = [
    "response_type",
    "client_id",
    "state",
    "redirect_uri",
    "code_challenge",
    "code_challenge_method",
];

pub struct Link {
    pub url: Url,
    pub state: CsrfToken,
    pub verifier: PkceCodeVerifier,
}

pub struct LinkRequest<'a> {
    pub endpoint: Url,
    pub client_id: &'a str,
    pub redirect_uri: &'a str,
    pub scopes: &'a [String],
    /// The person wants another account than the one that the browser is signed in to.
    pub offer_choice: bool,
}

/// `more`, and the person's setting or else what the server asks for. Never the provider's
/// whole list.
pub fn scopes(provider: &Provider, settings: &OAuthSettings, more: &[String]) -> Vec<String> {
    let first = if settings.scopes.is_empty() { &provider.scopes } else { &settings.scopes };
    let mut scopes: IndexSet<_> =
        more.iter().chain(first).flat_map(|scopes| scopes.split_whitespace()).collect();
    if provider.metadata.scopes_supported.iter().flatten().any(|scope| scope == OFFLINE_ACCESS) {
        scopes.insert(OFFLINE_ACCESS);
    }
    scopes.into_iter().map(String::from).collect()
}

/// Refuses a provider that would not protect the code.
pub fn require_pkce(provider: &Provider, settings: &OAuthSettings) -> Result<()> {
    let vouched = settings.params.get("code_challenge_method").is_some_and(|it| it == "S256");
    match &provider.metadata.code_challenge_methods_supported {
        Some(methods) => ensure!(
            methods.iter().any(|method| method == "S256"),
            "The provider does not support PKCE with S256, which a safe sign-in needs"
        ),
        None => ensure!(
            provider.is_guess || vouched,
            "The provider does not say that it supports PKCE, which a safe sign-in needs. If you \
             know that it does, add code_challenge_method=S256 to oauth.params"
        ),
    }
    Ok(())
}

pub fn make(provider: &Provider, settings: &OAuthSettings, request: LinkRequest) -> Result<Link> {
    let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
    let (mut url, state) = BasicClient::new(ClientId::new(request.client_id.into()))
        .set_auth_uri(AuthUrl::from_url(request.endpoint.clone()))
        .set_redirect_uri(RedirectUrl::new(request.redirect_uri.into())?)
        .authorize_url(CsrfToken::new_random)
        .set_pkce_challenge(challenge)
        .url();

    // Through a map, so that no parameter is sent twice when the endpoint has a query already.
    let mut query: IndexMap<_, _> = url.query_pairs().into_owned().collect();
    let chosen = [
        ("scope", request.scopes.join(" ")),
        ("resource", provider.resource_parameter.clone().unwrap_or_default()),
        ("prompt", prompt(provider, &request)),
    ];
    for (name, value) in chosen.into_iter().filter(|(_, value)| !value.is_empty()) {
        query.insert(name.into(), value);
    }
    for (name, value) in settings.params.iter().filter(|(name, _)| !FIXED.contains(&name.as_str()))
    {
        match value.is_empty() {
            true => query.shift_remove(name),
            false => query.insert(name.clone(), value.clone()),
        };
    }
    url.query_pairs_mut().clear().extend_pairs(query);
    Ok(Link { url, state, verifier })
}

/// The code in a redirect whose `state` has matched.
pub fn code(provider: &Provider, query: &HashMap<String, String>) -> Result<String> {
    // First, because the error fields of a reply from somebody else must not be shown.
    match query.get("iss") {
        Some(issuer) => ensure!(
            *issuer == provider.own_name,
            "The reply came from {}, not from {}, so it was refused",
            excerpt(issuer),
            provider.own_name
        ),
        None => ensure!(
            !provider.supports("authorization_response_iss_parameter_supported"),
            "The reply does not name its issuer, though the provider says that it will, so it \
             was refused"
        ),
    }
    if let Some(error) = query.get("error") {
        let description = query.get("error_description").map(String::as_str);
        bail!("The provider refused the sign-in: {}", describe_error(error, description));
    }
    query.get("code").cloned().context("The provider's reply holds no code. Try again")
}

/// OpenID providers must know `login` and `consent`. Others get only what they list.
fn prompt(provider: &Provider, request: &LinkRequest) -> String {
    let fields = &provider.metadata.additional_fields;
    let is_openid = fields.contains_key("id_token_signing_alg_values_supported");
    let takes = |value: &&str| {
        let listed = provider.lists("prompt_values_supported", value);
        listed.unwrap_or(is_openid && *value != "select_account")
    };
    let choice = ["select_account", "login"].into_iter().find(takes);
    // Without `consent`, an OpenID provider ignores `offline_access`.
    let is_offline = request.scopes.iter().any(|scope| scope == OFFLINE_ACCESS);
    let consent = Some("consent").filter(|consent| is_offline && takes(consent));
    let values = [choice.filter(|_| request.offer_choice), consent];
    values.into_iter().flatten().collect::<Vec<_>>().join(" ")
}
