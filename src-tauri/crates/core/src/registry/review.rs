//! What the person is shown of a project or plugin, and the digests that their trust is tied to.

use indexmap::{IndexMap, IndexSet};
use serde_json::{Value, json};

use super::source::Source;
use crate::api::projects::{ReviewedServer, TrustReview};
use crate::config::command_line;
use crate::config::entry::Entry;
use crate::config::id::digest;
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
    pub fn is_trusted(&self, settings: &Settings) -> bool {
        let decided = settings.folder(&self.scope);
        decided.is_some()
            && self.sound_entries().all(|(name, entry)| is_trusted(decided, name, entry))
    }

    pub fn review(&self, settings: &Settings) -> TrustReview {
        let decided = settings.folder(&self.scope);
        let review = |(name, entry): (&String, &Entry)| ReviewedServer {
            name: name.clone(),
            target: command_line::join(entry.target_words()),
            settings: other_settings(entry),
            variables: variable_names(entry),
            trusted: is_trusted(decided, name, entry),
        };
        TrustReview {
            name: self.name(),
            folder: self.folder.clone().unwrap_or_default(),
            digest: self.digest(),
            servers: self.sound_entries().map(review).collect(),
        }
    }

    pub fn fingerprints(&self) -> IndexMap<String, String> {
        self.sound_entries().map(|(name, entry)| (name.clone(), fingerprint(name, entry))).collect()
    }

    pub fn digest(&self) -> String {
        digest(json!(self.fingerprints()).to_string())
    }

    fn sound_entries(&self) -> impl Iterator<Item = (&String, &Entry)> {
        self.entries.iter().filter_map(|(name, entry)| Some((name, entry.as_ref().ok()?)))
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
