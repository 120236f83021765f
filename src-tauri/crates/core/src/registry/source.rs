//! One file of servers, as last read without error.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::plugin::{self, Manifest};
use super::project::PROJECT_FILE;
use super::trust;
use crate::config::entry::Entry;
use crate::config::id::{Scope, ServerId, digest};
use crate::config::presets;
use crate::config::servers_file::{self, Entries};
use crate::config::settings::Settings;
use crate::manager::{Definition, Place};
use crate::{files, limits};

#[derive(Default)]
pub struct Source {
    pub file: PathBuf,
    /// A project's or plugin's folder.
    pub folder: Option<PathBuf>,
    pub manifest: Manifest,
    pub entries: Entries,
    /// Why the file cannot be read now. The entries are then the last good ones.
    pub error: Option<String>,
    /// The last caller in a project, for whom its servers start once trusted.
    pub visitor: Option<Place>,
    /// Whether rules and accounts have caught up with the entries.
    pub is_followed: bool,
    /// The entries that must not run until they have, each with the reason.
    pub held: HashMap<String, String>,
    /// A digest of the text that the entries came from.
    read_from: Option<String>,
}

impl Source {
    pub fn user(file: PathBuf) -> Self {
        Self { file, ..Self::default() }
    }

    pub fn project(root: &Path) -> Self {
        Self { file: root.join(PROJECT_FILE), folder: Some(root.into()), ..Self::default() }
    }

    pub fn plugin(folder: &Path) -> Self {
        Self::project(folder)
    }

    /// The files whose change matters.
    pub fn files(&self, scope: &Scope) -> Vec<PathBuf> {
        let plugin = self.folder.as_deref().filter(|_| matches!(scope, Scope::Plugin(_)));
        [self.file.clone()]
            .into_iter()
            .chain(plugin.into_iter().flat_map(plugin::manifests))
            .collect()
    }

    /// `room` is how many servers there may be.
    pub fn read(&mut self, scope: &Scope, room: usize) {
        self.error = self.try_read(scope, room).err().map(|error| format!("{error:#}"));
    }

    pub fn definitions(
        &self,
        scope: &Scope,
        settings: &Settings,
    ) -> BTreeMap<ServerId, Definition> {
        let decided = settings.folder(scope);
        let define = |name: &String, written: &Result<Entry, String>| {
            let mut entry = written.clone().unwrap_or_default();
            let mut trusted = true;
            if *scope != Scope::User {
                trusted = trust::is_trusted(decided, name, &entry);
                entry.disabled =
                    decided.and_then(|decided| decided.enabled.get(name)) == Some(&false);
            }
            Definition {
                preset: *scope == Scope::User && presets::is_untouched(name, &entry),
                entry: Arc::new(entry),
                error: written.clone().err().or_else(|| self.held.get(name).cloned()),
                trusted,
                was_trusted: decided.is_some_and(|decided| decided.trusted.contains_key(name)),
                file: self.file.clone(),
                plugin_root: self.folder.clone().filter(|_| matches!(scope, Scope::Plugin(_))),
            }
        };
        let mut definitions = BTreeMap::new();
        // While the file cannot be read, its trusted names must not fall to other servers.
        if let (Some(error), Some(decided)) = (&self.error, decided) {
            for name in decided.trusted.keys() {
                definitions.insert(ServerId::new(scope, name), define(name, &Err(error.clone())));
            }
        }
        for (name, written) in &self.entries {
            definitions.insert(ServerId::new(scope, name), define(name, written));
        }
        definitions
    }

    fn try_read(&mut self, scope: &Scope, room: usize) -> Result<()> {
        let (entries, read_from) = match (scope, &self.folder) {
            (Scope::Plugin(_), Some(folder)) => {
                let (manifest, entries) = plugin::read(folder)?;
                self.manifest = manifest;
                (entries, None)
            }
            _ => {
                let text = files::read(&self.file)?.unwrap_or_default();
                let read_from = Some(digest(&text));
                if read_from == self.read_from {
                    return Ok(());
                }
                (read_text(&self.file, &text)?, read_from)
            }
        };
        ensure!(
            entries.len() <= room,
            "The servers in {} would take Keyrack past the limit of {} servers",
            self.file.display(),
            limits::SERVERS
        );
        self.is_followed &= entries == self.entries;
        (self.entries, self.read_from) = (entries, read_from);
        Ok(())
    }
}

pub fn read_text(file: &Path, text: &str) -> Result<Entries> {
    servers_file::read(text).with_context(|| format!("Cannot read {}", file.display()))
}
