//! Accounts, sign-in and stored secrets.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use secrecy::SecretString;
use tokio::sync::watch;

use crate::config::entry::Entry;
use crate::config::id::ServerId;
use crate::services::Services;
use crate::upstream::{Credentials, Failure};

pub type Secrets = HashMap<String, SecretString>;

pub struct Auth {
    changes: watch::Sender<()>,
}

/// How a server stands with its account. Known without the keychain.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Standing {
    pub account: Option<AccountRef>,
    /// Changes whenever the server must connect afresh: its account was set, reset, renewed or
    /// removed, somebody signed in at the provider that it waits for, or the keychain opened.
    pub epoch: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct AccountRef {
    pub id: String,
    pub label: String,
}

/// A server's key and secrets, taken out for a rename or an undo.
#[derive(Default)]
pub struct Belongings {}

impl Auth {
    /// Returns at once. The keychain is asked in the background, and only when it is needed.
    pub fn open(_services: &Arc<Services>) -> Arc<Self> {
        Arc::new(Self { changes: watch::Sender::new(()) })
    }

    /// Fires after any server's standing may have changed.
    pub fn changes(&self) -> watch::Receiver<()> {
        self.changes.subscribe()
    }

    pub fn standing(&self, _server: &ServerId) -> Standing {
        Standing::default()
    }

    /// Tokens for one connection to the expanded `entry`, only ever of the account in `standing`.
    pub fn credentials(
        self: &Arc<Self>,
        _server: &ServerId,
        _entry: &Entry,
        _standing: &Standing,
    ) -> Arc<dyn Credentials> {
        todo!()
    }

    /// The secrets stored for `owner`: a server's id, or another name such as `@client:cursor`.
    /// An owner with none never waits for the keychain.
    pub async fn secrets(&self, _owner: &str) -> Result<Secrets, Failure> {
        Ok(Secrets::new())
    }

    /// Known without the keychain.
    pub fn secret_names(&self, _owner: &str) -> Vec<String> {
        Vec::new()
    }

    /// Stores or deletes secrets, each given as owner, name and value, in one write.
    pub async fn set_secrets(
        &self,
        _changes: Vec<(String, String, Option<SecretString>)>,
    ) -> Result<()> {
        todo!()
    }

    /// Takes away the server's key and secrets, and ends its sign-in. Its account stays saved.
    pub async fn detach(&self, _server: &ServerId) -> Result<Belongings> {
        Ok(Belongings::default())
    }

    pub async fn attach(&self, _server: &ServerId, _belongings: Belongings) -> Result<()> {
        Ok(())
    }

    pub fn is_signing_in(&self) -> bool {
        false
    }

    /// Whether the keychain that was used before cannot be reached.
    pub fn is_locked(&self) -> bool {
        false
    }

    /// Tries a locked keychain again.
    pub fn retry_keychain(self: &Arc<Self>) {}

    /// Finishes any refresh under way.
    pub async fn shut_down(&self) {}
}
