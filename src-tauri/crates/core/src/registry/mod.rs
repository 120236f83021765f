//! Where servers are defined: the user's file, projects and plugins.

use std::sync::Arc;

use anyhow::Result;

use crate::api::Caller;
use crate::api::servers::{Added, ServerDraft};
use crate::manager::Place;

pub struct Registry {}

impl Registry {
    /// Finds and loads the caller's project, whose trusted servers then start.
    pub fn arrive(self: &Arc<Self>, _client: &str, _caller: &Caller) -> Place {
        todo!()
    }

    /// Adds the drafts, with one write for each file, moving their secrets to the credential store.
    pub async fn add(
        self: &Arc<Self>,
        _drafts: Vec<ServerDraft>,
        _replace: bool,
    ) -> Result<Vec<Added>> {
        todo!()
    }
}
