//! Plugins: folders with a Wave or Claude manifest, or just a `.mcp.json`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::Value;

use super::Registry;
use super::source::{Source, folder_name, read_text};
use crate::api::projects::{PluginView, TrustReview};
use crate::config::id::Scope;
use crate::config::jsonc;
use crate::config::project::PROJECT_FILE;
use crate::config::servers_file::{self, Entries};
use crate::files;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Manifest {
    name: String,
    version: Option<String>,
    description: Option<String>,
    /// Entries, the path of a file of them, or a list of either.
    mcp_servers: Value,
}

pub fn manifests(folder: &Path) -> [PathBuf; 2] {
    [".wave-plugin", ".claude-plugin"].map(|kind| folder.join(kind).join("plugin.json"))
}

pub fn read(folder: &Path) -> Result<(Manifest, Entries)> {
    let mut manifest = match manifests(folder).iter().find(|file| file.exists()) {
        Some(file) => {
            let fields = jsonc::read(&files::read(file)?.unwrap_or_default());
            let manifest = fields.and_then(|fields| Ok(serde_json::from_value(fields.into())?));
            manifest.with_context(|| format!("Cannot read {}", file.display()))?
        }
        None => {
            let has_servers = folder.join(PROJECT_FILE).exists();
            ensure!(
                has_servers,
                "{} has no plugin manifest and no {PROJECT_FILE}",
                folder.display()
            );
            Manifest::default()
        }
    };
    if manifest.name.is_empty() {
        manifest.name = folder_name(folder);
    }
    let mut entries = servers(folder, &PROJECT_FILE.into())?;
    entries.extend(servers(folder, &manifest.mcp_servers)?);
    Ok((manifest, entries))
}

impl Registry {
    pub fn plugins(&self) -> Vec<PluginView> {
        let settings = self.services.settings.current();
        let view = |source: &Source| match &source.scope {
            Scope::Plugin(name) => Some(PluginView {
                name: name.clone(),
                folder: source.folder.clone()?,
                version: source.manifest.version.clone(),
                description: source.manifest.description.clone(),
                servers: source.entries.keys().cloned().collect(),
                trusted: source.is_trusted(&settings),
                error: source.error.clone(),
            }),
            _ => None,
        };
        self.sources.lock().values().filter_map(view).collect()
    }

    pub fn review_plugin(&self, folder: &Path) -> Result<TrustReview> {
        Ok(self.read_plugin(folder)?.review(&self.services.settings.current()))
    }

    pub async fn add_plugin(&self, folder: &Path, digest: &str) -> Result<()> {
        self.trust(&self.read_plugin(folder)?, digest).await
    }

    pub async fn remove_plugin(&self, name: &str) -> Result<()> {
        let is_known = self.services.settings.current().plugins.contains_key(name);
        ensure!(is_known, "There is no plugin named {name}. `keyrack plugin list` shows them all");
        self.forget(&Scope::Plugin(name.into()), |settings| {
            drop(settings.plugins.shift_remove(name))
        })
        .await
    }

    fn read_plugin(&self, folder: &Path) -> Result<Source> {
        let missing = || format!("There is no folder {}", folder.display());
        let folder = dunce::canonicalize(folder).ok().with_context(missing)?;
        let (Manifest { name, .. }, entries) = read(&folder)?;
        let settings = self.services.settings.current();
        let known = settings.plugins.get(&name).and_then(|plugin| plugin.folder.as_ref());
        // A namesake would otherwise inherit the first plugin's accounts and rules.
        if let Some(other) = known.filter(|other| **other != folder) {
            let other = other.display();
            bail!("A plugin named {name} was already added from {other}. Remove that one first");
        }
        let mut source = Source::plugin(&name, &folder);
        source.entries = entries;
        Ok(source)
    }
}

fn servers(folder: &Path, named: &Value) -> Result<Entries> {
    match named {
        Value::String(path) => {
            let file = folder.join(path);
            read_text(&file, &files::read(&file)?.unwrap_or_default())
        }
        Value::Object(entries) => servers_file::entries(entries),
        Value::Array(items) => items.iter().try_fold(Entries::new(), |mut all, item| {
            all.extend(servers(folder, item)?);
            Ok(all)
        }),
        _ => Ok(Entries::new()),
    }
}
