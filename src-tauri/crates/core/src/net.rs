//! The one place that builds HTTP clients.

use std::sync::Arc;

use crate::config::settings::SettingsFile;
use crate::process::Launcher;

pub struct Net {}

impl Net {
    pub fn new(_settings: Arc<SettingsFile>, _launcher: Arc<Launcher>) -> Self {
        Self {}
    }

    /// A builder with Keyrack's user agent, certificate authorities and proxies, which follows
    /// no redirect.
    pub async fn builder(&self) -> anyhow::Result<reqwest::ClientBuilder> {
        todo!()
    }

    /// The shared client made from [`Self::builder`].
    pub async fn client(&self) -> anyhow::Result<reqwest::Client> {
        todo!()
    }
}

/// A failed request in plain words, without its URL's query.
pub fn explain(_error: &reqwest::Error) -> String {
    todo!()
}
