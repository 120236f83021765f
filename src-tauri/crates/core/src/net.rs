//! The one place that builds HTTP clients.

use std::error::Error;
use std::io::{self, ErrorKind};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use anyhow::{Context, Result};
use hyper_util::client::proxy::matcher::Matcher;
use reqwest::{Certificate, Client, ClientBuilder, Proxy, redirect};
use tokio::sync::Mutex;
use url::{Host, Url};

use crate::config::settings::SettingsFile;
use crate::files;
use crate::process::{Launcher, Variables};

/// How long a first request waits to learn of a proxy from a slow login shell.
const SHELL_PATIENCE: Duration = Duration::from_secs(2);

pub struct Net {
    settings: Arc<SettingsFile>,
    launcher: Arc<Launcher>,
    /// The shared client, with the `caFile` text that it was built for.
    shared: Mutex<Option<(Option<String>, Client)>>,
}

impl Net {
    pub fn new(settings: Arc<SettingsFile>, launcher: Arc<Launcher>) -> Self {
        Self { settings, launcher, shared: Mutex::default() }
    }

    /// A builder with Keyrack's user agent, certificate authorities and proxies, which follows
    /// no redirect. Finish it with [`build`].
    #[expect(clippy::disallowed_methods, reason = "this is the one place")]
    pub async fn builder(&self) -> Result<ClientBuilder> {
        // Fails only when it is already installed.
        #[expect(
            deprecated,
            reason = "ring lacks post-quantum key exchange, but is small and simple to build"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let authorities = match self.authorities()? {
            Some(pem) => Certificate::from_pem_bundle(pem.as_bytes())
                .ok()
                .filter(|certificates| !certificates.is_empty())
                .context("The \"caFile\" in settings.json holds no PEM certificate")?,
            None => Vec::new(),
        };
        let launcher = self.launcher.clone();
        Ok(Client::builder()
            .user_agent(concat!("Keyrack/", env!("CARGO_PKG_VERSION")))
            .redirect(redirect::Policy::none())
            .tls_certs_merge(authorities)
            .proxy(Proxy::custom(move |url| proxy_for(url, &launcher.known_variables())))
            .connect_timeout(Duration::from_secs(20))
            // Node and uvicorn close a connection that is idle for 5 s. A call that crossed that
            // would be lost, and could not be sent again.
            .pool_idle_timeout(Duration::from_secs(4))
            .http2_keep_alive_interval(Duration::from_secs(30)))
    }

    /// The shared client made from [`Self::builder`].
    pub async fn client(&self) -> Result<Client> {
        let mut shared = self.shared.lock().await;
        let authorities = self.authorities()?;
        if let Some((_, client)) = shared.as_ref().filter(|(trusted, _)| *trusted == authorities) {
            return Ok(client.clone());
        }
        let client = build(self.builder().await?).await?;
        *shared = Some((authorities, client.clone()));
        Ok(client)
    }

    /// Gives the login shell a moment to name a proxy for `url`. A later answer still counts for
    /// later connections.
    pub async fn learn_proxy(&self, url: &Url) {
        if !is_loopback(url) {
            let _ = tokio::time::timeout(SHELL_PATIENCE, self.launcher.shell_variables()).await;
        }
    }

    fn authorities(&self) -> Result<Option<String>> {
        let Some(file) = self.settings.current().preferences.ca_file.clone() else {
            return Ok(None);
        };
        let home = self.launcher.home();
        let file = home.data.join(home.expand_tilde(&file.to_string_lossy()));
        let missing =
            || format!("The \"caFile\" in settings.json, {}, does not exist", file.display());
        files::read(&file)?.with_context(missing).map(Some)
    }
}

/// Builds a client off the host's thread, since that reads the system's certificates.
pub async fn build(builder: ClientBuilder) -> Result<Client> {
    tokio::task::spawn_blocking(|| builder.build()).await?.context("Cannot set up HTTPS")
}

/// Whether nobody on the network can read what is sent to `url`.
pub fn is_confidential(url: &Url) -> bool {
    matches!(url.scheme(), "https" | "wss") || is_loopback(url)
}

pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        None => false,
    }
}

/// A failed request in plain words, without its URL's query.
pub fn explain(error: &reqwest::Error) -> String {
    let host = error
        .url()
        .map_or("the server", |url| &url[url::Position::BeforeHost..url::Position::AfterPort]);
    let causes: Vec<_> = std::iter::successors(error.source(), |cause| inner(*cause)).collect();
    let mentions = |words| causes.iter().any(|cause| cause.to_string().contains(words));
    let detail = causes.last().map_or("no reason was given".into(), ToString::to_string);
    let kind = causes
        .iter()
        .rev()
        .find_map(|cause| cause.downcast_ref::<io::Error>())
        .map(io::Error::kind);
    match causes.iter().find_map(|cause| cause.downcast_ref()) {
        Some(rustls::Error::InvalidCertificate(why)) => format!(
            "{host} has an untrusted certificate ({why}). If a private authority issued it, \
             set \"caFile\" in settings.json"
        ),
        Some(_) => format!("The secure connection to {host} failed: {detail}"),
        // The tunnel's and the resolver's error types are private.
        None if mentions("tunnel error") => {
            format!("The proxy refused to connect to {host} ({detail}). Check the proxy settings")
        }
        None if mentions("dns error") => {
            format!("Cannot find {host}. Check the address and the network")
        }
        None if error.is_timeout() => format!("{host} did not answer in time"),
        None if kind == Some(ErrorKind::ConnectionRefused) => {
            format!("{host} refused the connection. Check that the server is running")
        }
        None if error.is_connect() => format!("Cannot reach {host}: {detail}"),
        None => format!("The connection to {host} broke: {detail}"),
    }
}

/// An I/O error's `source` skips the error that it wraps.
fn inner<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a (dyn Error + 'static)> {
    match error.downcast_ref::<io::Error>() {
        Some(error) => error.get_ref().map(|wrapped| wrapped as _),
        None => error.source(),
    }
}

fn proxy_for(url: &Url, variables: &Variables) -> Option<String> {
    static SYSTEM: LazyLock<Matcher> = LazyLock::new(Matcher::from_system);
    if is_loopback(url) {
        return None;
    }
    let variable = |name: &str| {
        let value = variables.get(name).or_else(|| variables.get(&name.to_ascii_uppercase()));
        value.filter(|value| !value.is_empty()).cloned()
    };
    let target = url.as_str().parse().ok()?;
    match variable(&format!("{}_proxy", url.scheme())).or_else(|| variable("all_proxy")) {
        Some(proxy) => {
            let rules = Matcher::builder().all(&proxy).no(variable("no_proxy").unwrap_or_default());
            rules.build_lossy().intercept(&target).map(|_| proxy)
        }
        None => SYSTEM.intercept(&target).map(|proxy| proxy.uri().to_string()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_proxy_is_skipped_for_loopback_and_for_excluded_hosts() {
        let proxy = "http://name:word@proxy.example.com:8080";
        let variables = Variables::from([
            ("HTTPS_PROXY".into(), proxy.into()),
            ("no_proxy".into(), ".inside.example.com,10.0.0.0/8".into()),
        ]);
        let chosen = |host| proxy_for(&format!("https://{host}").parse().unwrap(), &variables);
        assert_eq!(chosen("mcp.example.com").as_deref(), Some(proxy));
        for host in ["localhost", "127.0.0.2:3000", "[::1]", "a.inside.example.com", "10.1.2.3"] {
            assert_eq!(chosen(host), None, "{host}");
        }
    }
}
