//! The one place that starts processes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::home::Home;

pub type Variables = HashMap<String, String>;

pub struct Launcher {}

impl Launcher {
    pub fn new(_home: &Home, _by_hand: bool) -> Arc<Self> {
        Arc::new(Self {})
    }

    /// The login shell's environment, asked for once and only when first needed.
    pub async fn shell_variables(&self) -> Arc<Variables> {
        todo!()
    }

    /// Makes the next use ask the login shell again, as when a person presses Reconnect.
    pub fn forget_shell_variables(&self) {}

    /// Finds a program on the login shell's PATH. The error says where it looked.
    pub async fn find(&self, _program: &str) -> anyhow::Result<PathBuf> {
        todo!()
    }
}

/// Starts a program that outlives this one: in its own session, in the home folder, with no
/// pipes, and with only the documented base of this process's variables.
pub fn spawn_detached(_program: &Path, _args: &[&str], _home: &Home) -> anyhow::Result<()> {
    todo!()
}

/// This process's variables, less those that an AppImage added.
pub fn own_variables() -> Variables {
    todo!()
}
