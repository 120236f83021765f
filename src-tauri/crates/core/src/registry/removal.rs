//! Removing an entry, and undoing that.

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::Registry;
use super::belongings::Belongings;
use crate::api::servers::ServerView;
use crate::config::id::ServerId;
use crate::config::servers_file::Editor;
use crate::files;
use crate::manager::Server;

const UNDO_DEPTH: usize = 32;

/// Everything needed to bring a removed server back.
pub struct Removed {
    id: ServerId,
    written: Value,
    /// The file with and without it. If nothing else has changed, its comments come back too.
    texts: (String, String),
    belongings: Belongings,
}

impl Registry {
    pub async fn remove(&self, server: &Server) -> Result<ServerView> {
        let mut undoable = self.editing.lock().await;
        let (id, view) = (server.id.clone(), server.view());
        // Rules left behind would pass to the next server of this name.
        self.services.settings.rehearse(|settings| self.take_decided(settings, &id))?;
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
}
