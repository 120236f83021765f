//! The clients that people already use, and their config files.

use std::path::PathBuf;

use crate::home::Home;

/// A path to the `keyrack` program that survives upgrades, for clients' files to name.
pub fn bridge_path(_home: &Home) -> anyhow::Result<PathBuf> {
    crate::host::program()
}

/// Brings the bridge up to date if one was ever installed. Runs when a host starts.
pub fn refresh_bridge(_home: &Home) {}
