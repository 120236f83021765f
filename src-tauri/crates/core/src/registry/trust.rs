//! Trust in a project's or plugin's exact definitions.

use anyhow::{Result, ensure};
use indexmap::{IndexMap, IndexSet};
use serde_json::{Value, json};

use super::Registry;
use super::project::folder_name;
use super::source::Source;
use crate::api::projects::{ReviewedServer, TrustReview};
use crate::config::command_line;
use crate::config::entry::Entry;
use crate::config::id::{Scope, ServerId, digest};
use crate::config::settings::{FolderSettings, Settings};
use crate::config::variables::{self, Reference};
use crate::manager::is_provided_variable;

/// The name counts, since it decides which rules hold and which server is replaced. Defaults are
/// left out, so that a new key in a later release withdraws nobody's trust.
pub fn fingerprint(name: &str, entry: &Entry) -> String {
    let entry = Entry { disabled: false, ..entry.clone() };
    digest(json!([name, entry.to_sparse_value()]).to_string())
}

pub fn is_trusted(decided: Option<&FolderSettings>, name: &str, entry: &Entry) -> bool {
    decided
        .and_then(|decided| decided.trusted.get(name))
        .is_some_and(|trusted| *trusted == fingerprint(name, entry))
}

impl Source {
    pub fn is_trusted(&self, decided: Option<&FolderSettings>) -> bool {
        decided.is_some()
            && self.sound_entries().all(|(name, entry)| is_trusted(decided, name, entry))
    }

    pub fn review(&self, decided: Option<&FolderSettings>) -> TrustReview {
        let folder = self.folder.clone().unwrap_or_default();
        let review = |(name, entry): (&String, &Entry)| ReviewedServer {
            name: name.clone(),
            target: command_line::join(entry.target_words()),
            settings: other_settings(entry),
            variables: variable_names(entry),
            trusted: is_trusted(decided, name, entry),
        };
        TrustReview {
            name: if self.manifest.name.is_empty() {
                folder_name(&folder)
            } else {
                self.manifest.name.clone()
            },
            digest: self.digest(),
            servers: self.sound_entries().map(review).collect(),
            folder,
        }
    }

    fn fingerprints(&self) -> IndexMap<String, String> {
        self.sound_entries().map(|(name, entry)| (name.clone(), fingerprint(name, entry))).collect()
    }

    fn digest(&self) -> String {
        digest(json!(self.fingerprints()).to_string())
    }

    pub fn sound_entries(&self) -> impl Iterator<Item = (&String, &Entry)> {
        self.entries.iter().filter_map(|(name, entry)| Some((name, entry.as_ref().ok()?)))
    }
}

impl Registry {
    pub(super) async fn trust(&self, scope: &Scope, source: &Source, reviewed: &str) -> Result<()> {
        ensure!(
            source.digest() == reviewed,
            "Its servers changed while you were reading. Review them again"
        );
        self.decide(|settings| {
            if let Some(decided) = settings.folder_mut(scope) {
                decided.trusted = source.fingerprints();
                decided.folder =
                    source.folder.clone().filter(|_| matches!(scope, Scope::Plugin(_)));
            }
        })
        .await
    }

    /// Changes the settings, and the running servers with them.
    pub(super) async fn decide(&self, change: impl Fn(&mut Settings)) -> Result<()> {
        let _editing = self.editing.lock().await;
        self.services.settings.update(|settings| {
            change(settings);
            Ok(())
        })?;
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
        self.services.settings.update(|settings| {
            unlist(settings);
            Ok(())
        })?;
        self.forget_targets(scope);
        if let Some(source) = self.sources.lock().remove(scope) {
            self.unload(scope, &source);
        }
        self.sync().await;
        Ok(())
    }
}

fn other_settings(entry: &Entry) -> Vec<String> {
    let shown = |value: &Value| {
        value.as_str().map_or_else(|| value.to_string(), |text| command_line::join([text]))
    };
    let mut lines = Vec::new();
    for (key, value) in entry.to_sparse_value().as_object().into_iter().flatten() {
        match (key.as_str(), value) {
            ("type" | "command" | "args" | "url" | "disabled", _) => {}
            (_, Value::Object(fields)) => lines.extend(
                fields.iter().map(|(name, value)| format!("{key} {name}: {}", shown(value))),
            ),
            _ => lines.push(format!("{key}: {}", shown(value))),
        }
    }
    lines
}

fn variable_names(entry: &Entry) -> Vec<String> {
    let name =
        |reference| if let Reference::Variable(name) = reference { Some(name) } else { None };
    let names: IndexSet<_> = variables::references(entry).into_iter().filter_map(name).collect();
    names.into_iter().filter(|name| !is_provided_variable(name)).collect()
}
