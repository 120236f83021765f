//! What moves and is deleted with an entry: its key, secrets, rules and client selections.

use anyhow::Result;

use super::Registry;
use super::selections::{self, Selections};
use crate::config::id::ServerId;
use crate::config::settings::Settings;
use crate::{auth, gate};

pub struct Belongings {
    auth: auth::Belongings,
    decided: Decided,
}

/// The part that is kept in `settings.json`.
pub struct Decided {
    rules: gate::Belongings,
    selections: Selections,
    trusted: Option<String>,
    enabled: Option<bool>,
}

impl Registry {
    pub(super) async fn take_belongings(&self, server: &ServerId) -> Result<Belongings> {
        let decided =
            self.services.settings.change(|settings| self.take_decided(settings, server))?;
        Ok(Belongings { auth: self.auth.detach(server).await?, decided })
    }

    pub(super) async fn give_belongings(
        &self,
        server: &ServerId,
        belongings: Belongings,
    ) -> Result<()> {
        self.auth.attach(server, belongings.auth).await?;
        self.services.settings.change(|settings| {
            self.give_decided(settings, server, &belongings.decided);
        })
    }

    /// Whatever an earlier server left under the new name is dropped.
    pub(super) async fn move_belongings(&self, from: &ServerId, to: &ServerId) -> Result<()> {
        self.auth.copy(from, to).await?;
        self.services.settings.change(|settings| {
            self.take_decided(settings, to);
            let decided = self.take_decided(settings, from);
            self.give_decided(settings, to, &decided);
        })?;
        self.move_target(from, Some(&to.name));
        // Last, so that a move that failed earlier can be tried again.
        self.auth.detach(from).await.map(drop)
    }

    pub(super) fn take_decided(&self, settings: &mut Settings, server: &ServerId) -> Decided {
        let rules = self.gate.detach(settings, server);
        let selections = selections::detach(settings, server);
        let (trusted, enabled) = match settings.folder_mut(&server.scope) {
            Some(folder) => (
                folder.trusted.shift_remove(&server.name),
                folder.enabled.shift_remove(&server.name),
            ),
            None => (None, None),
        };
        Decided { rules, selections, trusted, enabled }
    }

    fn give_decided(&self, settings: &mut Settings, server: &ServerId, decided: &Decided) {
        self.gate.attach(settings, server, &decided.rules);
        selections::attach(settings, server, &decided.selections);
        if let Some(folder) = settings.folder_mut(&server.scope) {
            folder
                .trusted
                .extend(decided.trusted.clone().map(|digest| (server.name.clone(), digest)));
            folder.enabled.extend(decided.enabled.map(|on| (server.name.clone(), on)));
        }
    }
}
