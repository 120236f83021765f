//! The copy of the `keyrack` program that clients' files name. The installed program moves with
//! every upgrade, and with every start of an AppImage; the copy stays where it is.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use parking_lot::Mutex;

use crate::home::Home;
use crate::{VERSION, files};

/// A path to the `keyrack` program that survives upgrades. Blocks while it copies the program.
pub fn bridge_path(home: &Home) -> Result<PathBuf> {
    static COPYING: Mutex<()> = Mutex::new(());
    let _copying = COPYING.lock();
    let (program, copy) = (super::program()?, bridge_location(home));
    if fs::canonicalize(&program).ok() != fs::canonicalize(&copy).ok() {
        install(&program, &copy)
            .with_context(|| format!("Cannot copy {} for clients to run", program.display()))?;
    }
    Ok(copy)
}

/// Brings the bridge up to date if one was ever installed. Blocks likewise.
pub fn refresh_bridge(home: &Home) {
    if bridge_location(home).parent().is_some_and(Path::exists)
        && let Err(error) = bridge_path(home)
    {
        tracing::warn!("{error:#}");
    }
}

pub fn bridge_location(home: &Home) -> PathBuf {
    home.data.join("bin").join(format!("keyrack{}", std::env::consts::EXE_SUFFIX))
}

fn install(program: &Path, copy: &Path) -> Result<()> {
    let source = fs::metadata(program)?;
    let stamp = format!("{VERSION} {} {:?}\n", source.len(), source.modified()?);
    let stamp_file = copy.with_file_name("stamp");
    if copy.exists() && files::read(&stamp_file)?.as_ref() == Some(&stamp) {
        return Ok(());
    }
    let staged = copy.with_file_name("staged");
    files::write(&staged, fs::read(program)?)?;
    #[cfg(unix)]
    fs::set_permissions(&staged, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    if cfg!(windows) && copy.exists() {
        retire(copy)?;
    }
    fs::rename(&staged, copy)?;
    files::write(&stamp_file, stamp)
}

/// Windows lets a running program be renamed, but not replaced or deleted.
fn retire(copy: &Path) -> Result<()> {
    let folder = copy.with_file_name("retired");
    fs::create_dir_all(&folder)?;
    fs::rename(copy, folder.join(rand::random::<u64>().to_string()))?;
    for old in fs::read_dir(folder)?.flatten() {
        // One that still runs goes at a later upgrade.
        let _ = fs::remove_file(old.path());
    }
    Ok(())
}
