//! Notices when files are saved.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use notify::{EventKind, RecommendedWatcher, RecursiveMode, Watcher};
use parking_lot::Mutex;
use tokio::sync::Notify;

/// An editor's save is often several steps, such as emptying the file and then filling it.
const SETTLE: Duration = Duration::from_millis(50);

#[derive(Default)]
pub struct FileWatch {
    watcher: Mutex<Option<RecommendedWatcher>>,
    files: Arc<Mutex<HashSet<PathBuf>>>,
    saved: Arc<Notify>,
}

impl FileWatch {
    /// Watches the file's folder, since a save replaces the file, and that of a link's target too.
    pub fn add(&self, file: &Path) -> Result<()> {
        let folder = file.parent().and_then(|folder| folder.canonicalize().ok());
        let link = folder.zip(file.file_name()).map(|(folder, name)| folder.join(name));
        for path in link.into_iter().chain(file.canonicalize().ok()) {
            if self.files.lock().insert(path.clone()) {
                self.watch(path.parent().unwrap_or(&path)).with_context(|| {
                    format!(
                        "Cannot watch {}, so changes to it show only at the next command",
                        file.display()
                    )
                })?;
            }
        }
        Ok(())
    }

    pub async fn saved(&self) {
        self.saved.notified().await;
        tokio::time::sleep(SETTLE).await;
    }

    fn watch(&self, folder: &Path) -> notify::Result<()> {
        let mut slot = self.watcher.lock();
        let watcher = match &mut *slot {
            Some(watcher) => watcher,
            None => slot.insert(self.new_watcher()?),
        };
        watcher.watch(folder, RecursiveMode::NonRecursive)
    }

    fn new_watcher(&self) -> notify::Result<RecommendedWatcher> {
        let (files, saved) = (self.files.clone(), self.saved.clone());
        notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            let Ok(event) = event else { return };
            let is_write = !matches!(event.kind, EventKind::Access(_));
            let is_ours = event.paths.iter().any(|path| files.lock().contains(path));
            if event.need_rescan() || (is_write && is_ours) {
                saved.notify_one();
            }
        })
    }
}
