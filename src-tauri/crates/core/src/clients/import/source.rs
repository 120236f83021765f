//! The files to import from, and whose they are.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::api::import::Skipped;
use crate::clients::known::{CLIENTS, Client};
use crate::clients::machine::Machine;
use crate::config::project::{self, PROJECT_FILE};

#[derive(Clone)]
pub struct Source {
    pub file: PathBuf,
    pub client: Option<&'static Client>,
    /// The project's folder, if the file is in one.
    pub folder: Option<PathBuf>,
}

impl Source {
    pub fn chosen(machine: &Machine, file: &Path) -> Self {
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.into());
        let owns = |client: &&Client| {
            machine.paths(client.files).iter().any(|path| real(path) == real(file))
        };
        if let Some(client) = CLIENTS.iter().find(owns) {
            return Self { file: file.into(), client: Some(client), folder: None };
        }
        let in_project =
            project_files().filter(|(_, path)| file.ends_with(path)).find_map(|(client, path)| {
                let folder = file.ancestors().nth(Path::new(path).iter().count())?;
                // A bare file name says nothing of a project, unless it stands in one.
                let is_project = path.contains('/') || folder.join(".git").exists();
                is_project.then(|| Self {
                    file: file.into(),
                    client: Some(client),
                    folder: Some(folder.into()),
                })
            });
        in_project.unwrap_or(Self { file: file.into(), client: None, folder: None })
    }

    pub fn of_users(machine: &Machine) -> Vec<Self> {
        let files = CLIENTS.iter().flat_map(|client| {
            let source = move |file| Self { file, client: Some(client), folder: None };
            machine.paths(client.files).into_iter().map(source)
        });
        files.filter(|source| source.file.exists()).collect()
    }

    /// The clients' files in these projects, and in the one that the caller is working in.
    pub fn of_projects(machine: &Machine, mut folders: BTreeSet<PathBuf>) -> Vec<Self> {
        let working = machine.caller.folder.iter();
        let root = working
            .clone()
            .filter_map(|folder| project::find_or_choose(folder, &machine.home).ok());
        folders.extend(working.cloned().chain(root));
        let real = folders.iter().filter_map(|folder| folder.canonicalize().ok().zip(Some(folder)));
        let mut seen: BTreeSet<_> = machine.home.user.canonicalize().into_iter().collect();
        let files = real.filter(|(real, _)| seen.insert(real.clone())).flat_map(|(_, folder)| {
            project_files().map(move |(client, path)| Self {
                file: folder.join(path),
                client: Some(client),
                folder: Some(folder.clone()),
            })
        });
        files.filter(|source| source.file.exists()).collect()
    }

    pub fn label(&self) -> String {
        self.client.map_or_else(|| self.file.display().to_string(), |client| client.title.into())
    }

    pub fn skip(&self, name: &str, reason: impl Into<String>) -> Skipped {
        Skipped { name: name.into(), reason: reason.into(), source: self.label() }
    }
}

/// Plugins are added whole, after a review, and not imported.
pub fn plugins(machine: &Machine, added: &[&Path]) -> Vec<Skipped> {
    let mut skipped: Vec<Skipped> = Vec::new();
    for client in CLIENTS {
        // A plugin's folder holds a folder for each of its versions.
        for file in machine.paths(client.plugin_files).iter().rev().filter(|file| file.exists()) {
            let Some((folder, plugin)) = file.parent().zip(file.ancestors().nth(2)) else {
                continue;
            };
            let name = plugin.file_name().unwrap_or_default().to_string_lossy();
            if !added.iter().any(|added| added.starts_with(plugin))
                && skipped.iter().all(|it| it.name != name)
            {
                let reason =
                    format!("It is a plugin. Add it with: keyrack plugin add {}", folder.display());
                skipped.push(Skipped { name: name.into(), reason, source: client.title.into() });
            }
        }
    }
    skipped
}

/// Keyrack reads a project's `.mcp.json` where it is, so that one is left out.
fn project_files() -> impl Iterator<Item = (&'static Client, &'static str)> {
    let all = CLIENTS
        .iter()
        .flat_map(|client| client.project_files.iter().map(move |&path| (client, path)));
    let mut files: Vec<_> = all.filter(|(_, path)| *path != PROJECT_FILE).collect();
    files.sort_by_key(|(_, path)| !path.contains('/'));
    files.into_iter()
}
