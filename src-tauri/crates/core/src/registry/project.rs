//! Projects: folders with a `.mcp.json`.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::Registry;
use super::source::Source;
use crate::api::projects::{ProjectView, TrustReview};
use crate::config::id::Scope;
use crate::home::Home;

pub const PROJECT_FILE: &str = ".mcp.json";

/// The nearest folder upwards with a `.mcp.json`.
pub fn find(folder: &Path, home: &Home) -> Option<PathBuf> {
    candidates(folder, home).into_iter().find(|folder| folder.join(PROJECT_FILE).is_file())
}

/// Where a project's first server goes: the repository's root, or else the folder itself.
pub fn find_or_choose(folder: &Path, home: &Home) -> Result<PathBuf> {
    let candidates = candidates(folder, home);
    let chosen = candidates.iter().find(|folder| is_repository(folder)).or(candidates.first());
    find(folder, home).or(chosen.cloned()).with_context(|| {
        format!(
            "{} cannot be a project. Choose a folder that exists, other than your home folder",
            folder.display()
        )
    })
}

impl Registry {
    pub fn projects(&self) -> Vec<ProjectView> {
        let settings = self.services.settings.current();
        let view = |(scope, source): (&Scope, &Source)| match scope {
            Scope::Project(root) => Some(ProjectView {
                name: folder_name(root),
                folder: root.clone(),
                servers: source.entries.keys().cloned().collect(),
                trusted: source.is_trusted(settings.folder(scope)),
                error: source.error.clone(),
            }),
            _ => None,
        };
        self.sources.lock().iter().filter_map(view).collect()
    }

    pub fn review_project(&self, folder: &Path) -> Result<TrustReview> {
        let (scope, source) = self.read_project(folder)?;
        Ok(source.review(self.services.settings.current().folder(&scope)))
    }

    pub async fn trust_project(self: &Arc<Self>, folder: &Path, digest: &str) -> Result<()> {
        let (scope, source) = self.read_project(folder)?;
        self.trust(&scope, &source, digest).await
    }

    pub async fn untrust_project(self: &Arc<Self>, folder: &Path) -> Result<ProjectView> {
        let root = self.project_root(folder)?;
        self.decide(|settings| settings.projects.entry(root.clone()).or_default().trusted.clear())
            .await?;
        self.projects()
            .into_iter()
            .find(|project| project.folder == root)
            .context("The project is gone")
    }

    /// Its servers' keys and secrets go too.
    pub async fn forget_project(self: &Arc<Self>, folder: &Path) -> Result<()> {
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

    fn read_project(&self, folder: &Path) -> Result<(Scope, Source)> {
        let root = self.project_root(folder)?;
        let (scope, mut source) = (Scope::Project(root.clone()), Source::project(&root));
        source.read(&scope, usize::MAX);
        ensure!(source.error.is_none(), "{}", source.error.unwrap_or_default());
        Ok((scope, source))
    }
}

pub fn folder_name(folder: &Path) -> String {
    folder.file_name().unwrap_or(folder.as_os_str()).to_string_lossy().into()
}

/// The folder and those above it, up to the repository's root and short of the home folder.
fn candidates(folder: &Path, home: &Home) -> Vec<PathBuf> {
    let (folder, home) =
        (real_path(folder).unwrap_or_default(), real_path(&home.user).unwrap_or_default());
    let mut candidates = Vec::new();
    for folder in folder.ancestors().take_while(|folder| !home.starts_with(folder)) {
        candidates.push(folder.into());
        if is_repository(folder) {
            break;
        }
    }
    candidates
}

/// With links resolved, and without the `\\?\` that Windows puts first and many programs refuse.
pub fn real_path(path: &Path) -> Option<PathBuf> {
    let real = path.canonicalize().ok()?;
    let plain = real
        .to_str()
        .and_then(|text| text.strip_prefix(r"\\?\"))
        .filter(|rest| !rest.starts_with("UNC"));
    Some(plain.map_or(real.clone(), PathBuf::from))
}

fn is_repository(folder: &Path) -> bool {
    folder.join(".git").exists()
}
