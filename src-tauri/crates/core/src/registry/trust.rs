//! Giving a project or plugin trust, and forgetting one.

use anyhow::{Result, ensure};
use indexmap::IndexSet;

use super::Registry;
use super::source::Source;
use crate::config::id::{Scope, ServerId};
use crate::config::settings::Settings;

impl Registry {
    pub(super) async fn trust(&self, source: &Source, reviewed: &str) -> Result<()> {
        ensure!(
            source.digest() == reviewed,
            "Its servers changed while you were reading. Review them again"
        );
        self.decide(|settings| {
            if let Some(decided) = settings.folder_mut(&source.scope) {
                decided.trusted = source.fingerprints();
                decided.folder = source.plugin_root().cloned();
            }
        })
        .await
    }

    /// Changes the settings, and the running servers with them.
    pub(super) async fn decide(&self, change: impl Fn(&mut Settings)) -> Result<()> {
        let _editing = self.editing.lock().await;
        self.services.settings.change(change)?;
        self.sync().await;
        Ok(())
    }

    /// Drops a project or plugin, with everything that its servers had.
    pub(super) async fn forget(&self, scope: &Scope, unlist: impl Fn(&mut Settings)) -> Result<()> {
        let _editing = self.editing.lock().await;
        self.sync().await;
        // Not only those in its file, which may be gone: a namesake would inherit the rest.
        let mut names: IndexSet<_> = self.recorded_names(scope)?.into_iter().collect();
        if let Some(source) = self.sources.lock().get(scope) {
            names.extend(source.entries.keys().cloned());
        }
        for name in names {
            self.take_belongings(&ServerId::new(scope, &name)).await?;
        }
        self.services.settings.change(unlist)?;
        self.forget_targets(scope);
        if let Some(source) = self.sources.lock().remove(scope) {
            self.unload(&source);
        }
        self.sync().await;
        Ok(())
    }
}
