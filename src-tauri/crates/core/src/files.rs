//! The one place that reads config files and writes files.

use std::fs::{self, File};
use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use crate::limits::{CONFIG_BYTES, MB};

/// The byte-order mark, which some editors put first.
pub const BOM: &str = "\u{feff}";
const DRAFT_PREFIX: &str = ".keyrack-draft-";

/// The file's text, or `None` if there is no such file.
pub fn read(path: &Path) -> Result<Option<String>> {
    let cannot_read = || format!("Cannot read {}", path.display());
    let file = match File::open(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        opened => opened.with_context(cannot_read)?,
    };
    let mut bytes = Vec::new();
    file.take(CONFIG_BYTES as u64 + 1).read_to_end(&mut bytes).with_context(cannot_read)?;
    ensure!(
        bytes.len() <= CONFIG_BYTES,
        "{} is larger than the limit of {} MB for a config file",
        path.display(),
        CONFIG_BYTES / MB
    );
    let text = String::from_utf8(bytes)
        .ok()
        .with_context(|| format!("{} is not UTF-8 text. Save it as UTF-8", path.display()))?;
    Ok(Some(text))
}

/// Replaces the file in one step, keeping its permissions and any links that lead to it.
/// A new file is owner-only.
pub fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    let target = writable_target(path)?;
    replace(&target, contents.as_ref()).with_context(|| format!("Cannot write {}", path.display()))
}

/// Rewrites the file through `change`, which gets its text, if it exists. If someone else saves
/// the file meanwhile, `change` runs again on their text. Returns the text now in the file.
pub fn edit(path: &Path, mut change: impl FnMut(Option<&str>) -> Result<String>) -> Result<String> {
    const ATTEMPTS: usize = 5;
    for _ in 0..ATTEMPTS {
        let before = read(path)?;
        let after = change(before.as_deref())?;
        if before.as_ref() == Some(&after) {
            return Ok(after);
        }
        ensure!(
            after.len() <= CONFIG_BYTES,
            "{} would grow past the limit of {} MB for a config file",
            path.display(),
            CONFIG_BYTES / MB
        );
        let cannot_write = || format!("Cannot write {}", path.display());
        let target = writable_target(path)?;
        // The file may be in anybody's folder, where no starting host tidies up.
        remove_prefixed(folder_of(&target), &draft_prefix(&target));
        let staged = stage(&target, after.as_bytes()).with_context(cannot_write)?;
        // Compared after the slow sync, so that only the rename is left to race with.
        if read(path)? == before {
            staged.persist(&target).with_context(cannot_write)?;
            return Ok(after);
        }
    }
    bail!("Another program keeps changing {}. Try again", path.display())
}

/// Fails if [`write`] would refuse to replace the file.
pub fn ensure_writable(path: &Path) -> Result<()> {
    writable_target(path).map(drop)
}

pub fn create_private_folder(path: &Path) -> Result<()> {
    let cannot_create = || format!("Cannot create {}", path.display());
    fs::create_dir_all(path).with_context(cannot_create)?;
    // On Windows a folder under the profile is already private to its user.
    #[cfg(unix)]
    {
        use std::os::unix::fs::PermissionsExt;
        let mode = fs::metadata(path).with_context(cannot_create)?.permissions().mode();
        if mode & 0o077 != 0 {
            let owner_only = fs::Permissions::from_mode(mode & !0o077);
            fs::set_permissions(path, owner_only).with_context(cannot_create)?;
        }
    }
    Ok(())
}

/// Deletes what a killed host's writes left behind, which may be a copy of its secrets.
pub fn remove_drafts(folder: &Path) {
    remove_prefixed(folder, DRAFT_PREFIX);
}

fn remove_prefixed(folder: &Path, prefix: &str) {
    for file in fs::read_dir(folder).into_iter().flatten().flatten() {
        if file.file_name().to_string_lossy().starts_with(prefix) {
            let _ = fs::remove_file(file.path());
        }
    }
}

fn writable_target(path: &Path) -> Result<PathBuf> {
    let Ok(target) = fs::canonicalize(path) else {
        ensure!(
            !path.is_symlink(),
            "{} is a link to a file that does not exist, so it was left alone",
            path.display()
        );
        return Ok(path.into());
    };
    ensure!(
        !fs::metadata(&target)?.permissions().readonly(),
        "{} is read-only, so it was left alone",
        target.display()
    );
    Ok(target)
}

fn replace(target: &Path, contents: &[u8]) -> Result<()> {
    stage(target, contents)?.persist(target)?;
    // Without this a power cut can undo the rename, and bring back a spent refresh token.
    #[cfg(unix)]
    File::open(folder_of(target))?.sync_all()?;
    Ok(())
}

fn stage(target: &Path, contents: &[u8]) -> Result<tempfile::NamedTempFile> {
    fs::create_dir_all(folder_of(target))?;
    let mut staged =
        tempfile::NamedTempFile::with_prefix_in(draft_prefix(target), folder_of(target))?;
    if let Ok(existing) = fs::metadata(target) {
        staged.as_file().set_permissions(existing.permissions())?;
    }
    staged.as_file_mut().write_all(contents)?;
    staged.as_file().sync_all()?;
    Ok(staged)
}

fn draft_prefix(target: &Path) -> String {
    format!("{DRAFT_PREFIX}{}-", target.file_name().unwrap_or_default().display())
}

fn folder_of(file: &Path) -> &Path {
    file.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}
