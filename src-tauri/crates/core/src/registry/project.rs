//! Projects: folders with a `.mcp.json`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::Registry;
use super::source::Source;
use crate::api::projects::{ProjectView, TrustReview};
use crate::config::id::Scope;
use crate::config::project::{PROJECT_FILE, find};

impl Registry {
    pub fn projects(&self) -> Vec<ProjectView> {
        let settings = self.services.settings.current();
        let view = |source: &Source| match &source.scope {
            Scope::Project(root) => Some(ProjectView {
                name: source.name(),
                folder: root.clone(),
                servers: source.entries.keys().cloned().collect(),
                trusted: source.is_trusted(&settings),
                error: source.error.clone(),
            }),
            _ => None,
        };
        self.sources.lock().values().filter_map(view).collect()
    }

    pub fn review_project(&self, folder: &Path) -> Result<TrustReview> {
        Ok(self.read_project(folder)?.review(&self.services.settings.current()))
    }

    pub async fn trust_project(&self, folder: &Path, digest: &str) -> Result<()> {
        self.trust(&self.read_project(folder)?, digest).await
    }

    pub async fn untrust_project(&self, folder: &Path) -> Result<ProjectView> {
        let root = self.project_root(folder)?;
        self.decide(|settings| settings.projects.entry(root.clone()).or_default().trusted.clear())
            .await?;
        self.projects()
            .into_iter()
            .find(|project| project.folder == root)
            .context("The project is gone")
    }

    /// Its servers' keys and secrets go too.
    pub async fn forget_project(&self, folder: &Path) -> Result<()> {
        let root = self.project_root(folder)?;
        self.forget(&Scope::Project(root.clone()), |settings| {
            drop(settings.projects.shift_remove(&root))
        })
        .await
    }

    /// A listed project can be named even when its folder is gone.
    fn project_root(&self, folder: &Path) -> Result<PathBuf> {
        if self.sources.lock().contains_key(&Scope::Project(folder.into())) {
            return Ok(folder.into());
        }
        find(folder, &self.services.home).with_context(|| {
            format!(
                "There is no {PROJECT_FILE} in {} or above it. `keyrack mcp install --scope project` makes one",
                folder.display()
            )
        })
    }

    fn read_project(&self, folder: &Path) -> Result<Source> {
        let mut source = Source::project(&self.project_root(folder)?);
        source.try_read(usize::MAX)?;
        Ok(source)
    }
}
