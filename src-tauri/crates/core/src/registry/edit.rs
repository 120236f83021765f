//! Adding, changing and removing entries.

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::belongings::Belongings;
use super::source::{Source, read_text};
use super::{Registry, project, trust};
use crate::api::servers::{Added, FieldProblem, ServerDraft, ServerView};
use crate::api::{Code, Error};
use crate::config::check;
use crate::config::entry::Entry;
use crate::config::id::{Scope, ServerId};
use crate::config::install::infer_name;
use crate::config::secrets::{self, Values};
use crate::config::servers_file::Editor;
use crate::manager::Server;
use crate::{files, limits};

const UNDO_DEPTH: usize = 32;

/// Everything needed to bring a removed server back.
pub struct Removed {
    id: ServerId,
    written: Value,
    /// The file with and without it. If nothing else has changed, its comments come back too.
    texts: (String, String),
    belongings: Belongings,
}

/// A checked draft, ready to be written.
struct Change {
    id: ServerId,
    /// Its name until now, if it is being renamed.
    former: Option<ServerId>,
    entry: Entry,
    secrets: Values,
    /// A project's entry that the person typed needs no review, but editing one is no review.
    trusted: bool,
}

impl Registry {
    /// What is wrong with a draft. `editing` is the server that it would replace.
    pub fn check(&self, draft: &ServerDraft, editing: Option<&ServerId>) -> Vec<FieldProblem> {
        let mut problems = check::entry(&draft.entry);
        let named = self.identify(draft, editing).and_then(|id| {
            let is_taken = Some(&id) != editing && self.is_taken(&id);
            ensure!(!is_taken, "There is already a server named {}", id.name);
            Ok(())
        });
        problems.extend(named.err().map(|error| check::error("name", error.to_string())));
        problems
    }

    /// Adds the drafts, with one write for each file, moving their secrets to the credential store.
    pub async fn add(
        self: &Arc<Self>,
        drafts: Vec<ServerDraft>,
        replace: bool,
    ) -> Result<Vec<Added>> {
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
        ensure!(
            self.manager.all().len() + new <= limits::SERVERS,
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

    pub async fn set_api_key(&self, server: &Server, key: &str) -> Result<()> {
        let name = &server.id.name;
        let field = server
            .view()
            .api_key
            .with_context(|| format!("{name} takes no API key. Edit it to add one"))?;
        ensure!(!key.trim().is_empty(), "The key is empty");
        let mut draft = ServerDraft {
            name: name.clone(),
            entry: Entry::clone(&server.entry()),
            ..ServerDraft::default()
        };
        // Whatever else the file holds in clear was put there on purpose.
        draft.plain = draft.entry.env.keys().chain(draft.entry.headers.keys()).cloned().collect();
        secrets::replace_key(&mut draft, &field.name, key);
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

    pub async fn remove(&self, server: &Server) -> Result<ServerView> {
        let mut undoable = self.editing.lock().await;
        let (id, view) = (server.id.clone(), server.view());
        // Rules left behind would pass to the next server of this name.
        self.services.settings.update(|_| Ok(()))?;
        let mut written = Value::Null;
        let texts = self.edit_file(&id.scope, |editor| {
            written = editor.written(&id.name).cloned().unwrap_or_default();
            editor.remove(&id.name)
        })?;
        let belongings = self.take_belongings(&id).await;
        self.move_target(&id, None);
        self.sync().await;
        undoable.truncate(UNDO_DEPTH - 1);
        undoable.push_front(Removed { id, written, texts, belongings: belongings? });
        Ok(view)
    }

    pub async fn restore(&self, id: &ServerId) -> Result<ServerView> {
        let mut undoable = self.editing.lock().await;
        let name = &id.name;
        ensure!(self.manager.get(id).is_none(), "There is another server named {name} now");
        let index = undoable.iter().position(|removed| removed.id == *id);
        let index =
            index.with_context(|| format!("The removal of {name} can no longer be undone"))?;
        let Removed { written, texts: (with, without), .. } = &undoable[index];
        files::edit(&self.file(&id.scope)?, |text| {
            if text == Some(without) {
                return Ok(with.clone());
            }
            let editor = Editor::open(text.unwrap_or_default())?;
            editor.insert(name, written)?;
            Ok(editor.text())
        })?;
        if let Some(removed) = undoable.remove(index) {
            self.give_belongings(id, removed.belongings).await?;
        }
        self.sync().await;
        self.view(id)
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
        if let Some(problem) =
            check::entry(&draft.entry).into_iter().find(|problem| !problem.warning)
        {
            bail!(Error::new(Code::Usage, problem.message));
        }
        let (id, trusted) = (self.identify(&draft, editing)?, !draft.untrusted);
        let (entry, secrets) =
            secrets::extract(ServerDraft { name: id.name.clone(), ..draft }, &id.scope);
        Ok(Change { id, former: None, entry, secrets, trusted })
    }

    async fn write(&self, changes: Vec<Change>) -> Result<()> {
        let mut by_scope: BTreeMap<&Scope, Vec<&Change>> = BTreeMap::new();
        changes
            .iter()
            .for_each(|change| by_scope.entry(&change.id.scope).or_default().push(change));
        for scope in by_scope.keys() {
            let file = self.file(scope)?;
            read_text(&file, &files::read(&file)?.unwrap_or_default())?;
            files::ensure_writable(&file).with_context(|| by_hand(&changes))?;
        }
        // Secrets go first, so that no entry is ever written that refers to nothing.
        let owner = |change: &Change| change.former.as_ref().unwrap_or(&change.id).to_string();
        let typed = changes.iter().flat_map(|change| {
            change.secrets.iter().map(move |(name, value)| {
                (owner(change), name.clone(), Some(value.as_str().into()))
            })
        });
        self.set_secrets(typed.collect()).await?;

        let written = self.write_entries(&by_scope).await;
        self.sync().await;
        for change in changes.iter().filter(|change| !change.secrets.is_empty()) {
            self.manager.get(&change.id).inspect(|server| server.follow_secrets());
        }
        written?;
        self.set_secrets(changes.iter().flat_map(|change| self.unused_secrets(change)).collect())
            .await
    }

    async fn write_entries(&self, by_scope: &BTreeMap<&Scope, Vec<&Change>>) -> Result<()> {
        for (scope, changes) in by_scope {
            self.edit_file(scope, |editor| {
                changes.iter().try_for_each(|change| change.apply(editor))
            })?;
            for change in changes {
                if let Some(former) = &change.former {
                    self.move_belongings(former, &change.id).await?;
                    self.move_target(former, Some(&change.id.name));
                }
            }
            if **scope != Scope::User {
                self.services.settings.update(|settings| {
                    let folder = settings.folder_mut(scope).context("not a project")?;
                    for Change { id, entry, trusted, .. } in changes {
                        folder
                            .trusted
                            .extend(trusted.then(|| (id.name.clone(), trust::fingerprint(entry))));
                        folder.enabled.insert(id.name.clone(), !entry.disabled);
                    }
                    Ok(())
                })?;
            }
        }
        Ok(())
    }

    fn unused_secrets(&self, change: &Change) -> Vec<SecretChange> {
        let (owner, used) =
            (change.id.to_string(), secrets::usable_names(&change.entry, &change.id.scope));
        let unused = self.auth.secret_names(&owner).into_iter().filter(|name| !used.contains(name));
        unused.map(|name| (owner.clone(), name, None)).collect()
    }

    /// An edit with no secrets in it works even while the keychain is locked.
    async fn set_secrets(&self, changes: Vec<SecretChange>) -> Result<()> {
        if changes.is_empty() { Ok(()) } else { self.auth.set_secrets(changes).await }
    }

    /// Returns the file's text before and after.
    fn edit_file(
        &self,
        scope: &Scope,
        mut change: impl FnMut(&mut Editor) -> Result<()>,
    ) -> Result<(String, String)> {
        let file = self.file(scope)?;
        let mut before = String::new();
        let after = files::edit(&file, |text| {
            text.unwrap_or_default().clone_into(&mut before);
            let mut editor =
                Editor::open(&before).with_context(|| format!("Cannot read {}", file.display()))?;
            change(&mut editor)?;
            Ok(editor.text())
        })?;
        Ok((before, after))
    }

    fn file(&self, scope: &Scope) -> Result<PathBuf> {
        match scope {
            Scope::User => Ok(self.services.home.servers_file()),
            Scope::Project(root) => Ok(Source::project(root).file),
            Scope::Plugin(name) => bail!(
                "This server comes with the plugin {name}. Switch it off, or remove the plugin"
            ),
        }
    }

    fn is_taken(&self, id: &ServerId) -> bool {
        self.manager.get(id).is_some_and(|server| !server.definition().preset)
    }

    fn view(&self, id: &ServerId) -> Result<ServerView> {
        Ok(self
            .manager
            .get(id)
            .with_context(|| format!("{} is no longer in its file", id.name))?
            .view())
    }
}

type SecretChange = (String, String, Option<secrecy::SecretString>);

impl Change {
    fn apply(&self, editor: &mut Editor) -> Result<()> {
        if let Some(former) = &self.former {
            editor.rename(&former.name, &self.id.name)?;
        }
        // Whether a project's server is on is the person's own choice, kept in their settings.
        let disabled = self.entry.disabled && self.id.scope == Scope::User;
        editor.set(&self.id.name, &Entry { disabled, ..self.entry.clone() })
    }
}

fn by_hand(changes: &[Change]) -> String {
    let entries = changes.iter().map(|change| {
        format!("{}: {}", Value::from(change.id.name.as_str()), change.entry.to_sparse_value())
    });
    format!(
        "Nothing was changed. To add it by hand, put this under \"mcpServers\": {}\nCause",
        entries.collect::<Vec<_>>().join(", ")
    )
}
