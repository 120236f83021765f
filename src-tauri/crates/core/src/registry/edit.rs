//! Adding and changing entries.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};

use super::Registry;
use super::write::Change;
use crate::api::servers::{Added, FieldProblem, ServerDraft, ServerView};
use crate::api::{Code, Error};
use crate::config::entry::Entry;
use crate::config::id::{Scope, ServerId};
use crate::config::install::infer_name;
use crate::config::{check, project, secrets};
use crate::limits;
use crate::manager::Server;

impl Registry {
    /// What is wrong with a draft. `editing` is the server that it would replace.
    pub fn check(&self, draft: &ServerDraft, editing: Option<&ServerId>) -> Vec<FieldProblem> {
        let mut problems = check::entry(&draft.entry);
        let named = self.identify(draft, editing).and_then(|id| {
            // A new server may take a preset's place, but a renamed one may not.
            let is_taken = match editing {
                Some(editing) => id != *editing && self.manager.get(&id).is_some(),
                None => self.is_taken(&id),
            };
            ensure!(!is_taken, "There is already a server named {}", id.name);
            Ok(())
        });
        problems.extend(named.err().map(|error| check::error("name", error.to_string())));
        problems
    }

    /// Adds the drafts, with one write for each file, moving their secrets to the credential store.
    pub async fn add(&self, drafts: Vec<ServerDraft>, replace: bool) -> Result<Vec<Added>> {
        let _editing = self.editing.lock().await;
        self.sync().await;
        let mut changes = Vec::new();
        let mut added = Vec::new();
        let mut named = HashSet::new();
        for draft in drafts {
            let change = self.prepare(draft, None)?;
            self.load_project(&change.id.scope);
            let replaced = self.is_taken(&change.id);
            ensure!(
                (replace || !replaced) && named.insert(change.id.clone()),
                "There is already a server named {}. Choose another name, or replace it with --replace",
                change.id.name
            );
            added.push((change.id.clone(), replaced));
            changes.push(change);
        }
        let new = added.iter().filter(|(id, _)| self.manager.get(id).is_none()).count();
        // What a cloned project lists must not keep the person from adding their own.
        let trusted = self.manager.all().iter().filter(|it| it.definition().trusted).count();
        ensure!(
            trusted + new <= limits::SERVERS,
            "That would take Keyrack past the limit of {} servers. Remove one first",
            limits::SERVERS
        );
        self.write(changes).await?;
        let describe = |(id, replaced)| {
            Ok(Added { server: self.view(&id)?, file: self.file(&id.scope)?, replaced })
        };
        added.into_iter().map(describe).collect()
    }

    pub async fn edit(&self, server: &Server, draft: ServerDraft) -> Result<ServerView> {
        let _editing = self.editing.lock().await;
        self.sync().await;
        let mut change = self.prepare(draft, Some(&server.id))?;
        change.trusted = server.definition().trusted;
        if change.id != server.id {
            ensure!(
                self.manager.get(&change.id).is_none(),
                "There is already a server named {}",
                change.id.name
            );
            change.former = Some(server.id.clone());
        }
        let id = change.id.clone();
        self.write(vec![change]).await?;
        self.view(&id)
    }

    pub async fn set_api_key(&self, server: &Arc<Server>, key: &str) -> Result<()> {
        let ServerId { name, scope } = &server.id;
        let no_place = || format!("{name} takes no API key. Edit it to add one");
        let place = server.view().api_key.with_context(no_place)?;
        ensure!(!key.trim().is_empty(), "The key is empty");
        let mut entry = Entry::clone(&server.entry());
        let secrets = secrets::place_key(&mut entry, scope, &place, key.trim());
        if entry == *server.entry() {
            let _editing = self.editing.lock().await;
            return self.write_secrets(server, secrets).await;
        }
        if let Scope::Plugin(plugin) = scope {
            bail!(
                "The plugin {plugin} sets {} itself, and Keyrack does not change a plugin's files. \
                 Add a server of your own with `keyrack mcp install {name}`, which takes its place",
                place.name
            );
        }
        // Whatever else the file holds in clear was put there on purpose.
        let plain = entry.env.keys().chain(entry.headers.keys()).cloned().collect();
        let draft = ServerDraft { name: name.clone(), entry, plain, secrets, ..Default::default() };
        self.edit(server, draft).await.map(drop)
    }

    pub async fn switch(&self, server: &Server, on: bool) -> Result<ServerView> {
        let ServerId { name, scope } = &server.id;
        if let Some(key) = server.view().api_key.filter(|key| on && key.missing) {
            bail!(Error::new(
                Code::NeedsKey,
                format!("{name} needs an API key for {} first", key.name)
            ));
        }
        if *scope == Scope::User {
            let _editing = self.editing.lock().await;
            self.edit_file(scope, |editor| editor.switch(name, on))?;
            self.sync().await;
        } else {
            self.decide(|settings| {
                settings.folder_mut(scope).map(|folder| folder.enabled.insert(name.clone(), on));
            })
            .await?;
        }
        self.view(&server.id)
    }

    fn identify(&self, draft: &ServerDraft, editing: Option<&ServerId>) -> Result<ServerId> {
        let scope = match (editing, &draft.project) {
            (Some(editing), _) => editing.scope.clone(),
            (None, Some(folder)) => {
                Scope::Project(project::find_or_choose(folder, &self.services.home)?)
            }
            (None, None) => Scope::User,
        };
        let name = if draft.name.trim().is_empty() {
            &infer_name(&draft.entry)
        } else {
            draft.name.trim()
        };
        check::name(name)?;
        Ok(ServerId::new(&scope, name))
    }

    fn prepare(&self, draft: ServerDraft, editing: Option<&ServerId>) -> Result<Change> {
        check::usable(&draft.entry)?;
        let (id, trusted) = (self.identify(&draft, editing)?, !draft.untrusted);
        let (entry, secrets) =
            secrets::extract(ServerDraft { name: id.name.clone(), ..draft }, &id.scope);
        Ok(Change { id, former: None, entry, secrets, trusted })
    }

    fn is_taken(&self, id: &ServerId) -> bool {
        self.manager.get(id).is_some_and(|server| !server.definition().preset)
    }

    pub(super) fn view(&self, id: &ServerId) -> Result<ServerView> {
        Ok(self
            .manager
            .get(id)
            .with_context(|| format!("{} is no longer in its file", id.name))?
            .view())
    }
}
