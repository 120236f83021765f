//! Notices when an edit renames an entry or points it somewhere else. What each entry pointed at
//! is stored, since files are also edited while no host runs.

use anyhow::Result;
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::json;
use url::Url;

use super::Registry;
use crate::config::command_line;
use crate::config::entry::Entry;
use crate::config::id::{Scope, ServerId, digest};

/// By name. An entry that has vanished stays here, as it keeps its rules.
type Targets = IndexMap<String, Target>;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Target {
    /// A digest of the whole URL or command line.
    exact: String,
    /// A digest of the origin or program alone.
    party: String,
    present: bool,
}

impl Registry {
    /// Runs before the manager hears of the change, so that nothing connects or is allowed meanwhile.
    pub(super) async fn follow_targets(&self, scope: &Scope) {
        let problem = self.try_follow_targets(scope).await.err();
        let message =
            problem.map(|error| format!("Cannot move or drop a changed server's rules: {error:#}"));
        self.services.board.report(&format!("rules of {scope}"), message);
    }

    /// Records a rename or removal that Keyrack made itself, so that it is not taken for another.
    pub(super) fn move_target(&self, from: &ServerId, to: Option<&str>) {
        let mut targets = self.load_targets(&from.scope);
        let moved = targets.shift_remove(&from.name);
        targets.extend(to.map(String::from).zip(moved));
        self.save_targets(&from.scope, &targets);
    }

    async fn try_follow_targets(&self, scope: &Scope) -> Result<()> {
        let mut known = self.load_targets(scope);
        let mut current = Targets::new();
        if let Some(source) = self.sources.lock().get(scope) {
            for (name, entry) in &source.entries {
                // A typo in an entry does not mean that it has gone.
                let target = entry.as_ref().ok().map(Target::of).or(known.get(name).cloned());
                current.extend(target.map(|target| (name.clone(), target)));
            }
        }
        let id = |name: &str| ServerId::new(scope, name);
        for (from, to) in renames(&known, &current) {
            self.move_belongings(&id(&from), &id(&to)).await?;
            known.shift_remove(&from);
            known.shift_remove(&to);
        }
        for (name, target) in &current {
            if known.get(name).is_some_and(|known| known.party != target.party) {
                self.services.settings.update(|settings| {
                    self.gate.drop_allow_rules(settings, &id(name));
                    Ok(())
                })?;
            }
        }
        for (name, vanished) in known {
            current.entry(name).or_insert(Target { present: false, ..vanished });
        }
        self.save_targets(scope, &current);
        Ok(())
    }

    fn load_targets(&self, scope: &Scope) -> Targets {
        let stored = self.services.store.get(&format!("targets:{scope}"));
        stored.and_then(|stored| serde_json::from_slice(&stored).ok()).unwrap_or_default()
    }

    fn save_targets(&self, scope: &Scope, targets: &Targets) {
        self.services.store.put(&format!("targets:{scope}"), serde_json::to_vec(targets).ok());
    }
}

impl Target {
    fn of(entry: &Entry) -> Self {
        let party = match Url::parse(&entry.url) {
            _ if !entry.transport.is_remote() => {
                json!([
                    entry.command,
                    command_line::choosing_arguments(&entry.command, &entry.args)
                ])
            }
            Ok(url) => json!([url.host_str(), url.port_or_known_default()]),
            Err(_) => json!(entry.url),
        };
        Self {
            exact: digest(json!(entry.target_words()).to_string()),
            party: digest(party.to_string()),
            present: true,
        }
    }
}

/// Pairs entries that went and came in one edit with the same target. Several on one target
/// are paired in the file's order, and only if as many came as went.
fn renames(before: &Targets, after: &Targets) -> Vec<(String, String)> {
    let only_in = |these: &Targets, others: &Targets| {
        let mut by_target: IndexMap<String, Vec<String>> = IndexMap::new();
        for (name, target) in these {
            if target.present && !others.get(name).is_some_and(|other| other.present) {
                by_target.entry(target.exact.clone()).or_default().push(name.clone());
            }
        }
        by_target
    };
    let mut came = only_in(after, before);
    let pair = |(target, went): (String, Vec<String>)| {
        let came = came.swap_remove(&target).filter(|came| came.len() == went.len());
        went.into_iter().zip(came.unwrap_or_default())
    };
    only_in(before, after).into_iter().flat_map(pair).collect()
}
