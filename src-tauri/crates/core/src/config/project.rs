//! Which project a folder belongs to.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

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

/// The folder and those above it, up to the repository's root and short of the home folder.
fn candidates(folder: &Path, home: &Home) -> Vec<PathBuf> {
    let [folder, home] = [folder, &home.user].map(|it| dunce::canonicalize(it).unwrap_or_default());
    let mut candidates = Vec::new();
    for folder in folder.ancestors().take_while(|folder| !home.starts_with(folder)) {
        candidates.push(folder.into());
        if is_repository(folder) {
            break;
        }
    }
    candidates
}

fn is_repository(folder: &Path) -> bool {
    folder.join(".git").exists()
}
