//! What Keyrack did to a client's file, kept so that it can be undone. It holds whole entries,
//! so it is stored as a secret, as is the backup.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};

use crate::auth::Auth;
use crate::clients::edit::{Scaffold, Taken};
use crate::clients::known::Client;

const FORMAT_VERSION: u64 = 1;
const BACKUP: &str = "backup";

#[derive(Clone, Serialize, Deserialize)]
pub struct Record {
    version: u64,
    pub created_file: bool,
    pub scaffold: Scaffold,
    pub taken: Vec<Taken>,
}

impl Default for Record {
    fn default() -> Self {
        let (scaffold, taken) = Default::default();
        Self { version: FORMAT_VERSION, created_file: false, scaffold, taken }
    }
}

/// Known without the keychain.
pub fn exists(auth: &Auth, client: &Client, file: &Path) -> bool {
    auth.secret_names(&owner(client)).contains(&name(file))
}

pub async fn load(auth: &Auth, client: &Client, file: &Path) -> Result<Option<Record>> {
    let secrets = auth.secrets(&owner(client)).await?;
    let Some(text) = secrets.get(&name(file)) else { return Ok(None) };
    let record = serde_json::from_str::<Record>(text.expose_secret()).ok();
    ensure!(
        record.as_ref().is_some_and(|record| record.version == FORMAT_VERSION),
        "{} was connected by a newer Keyrack. Upgrade this one",
        client.title
    );
    Ok(record)
}

/// Stores or deletes the record, and replaces the backup if one is given.
pub async fn save(
    auth: &Auth,
    client: &Client,
    file: &Path,
    record: Option<&Record>,
    backup: Option<&str>,
) -> Result<()> {
    let record = record.map(serde_json::to_string).transpose()?;
    let mut changes = vec![(owner(client), name(file), record.map(Into::into))];
    changes.extend(backup.map(|text| (owner(client), BACKUP.into(), Some(text.into()))));
    auth.set_secrets(changes).await
}

/// The client's file as it was before Keyrack last changed it.
pub async fn backup(auth: &Auth, client: &str) -> Result<String> {
    let client = Client::named(client)?;
    let secrets = auth.secrets(&owner(client)).await?;
    let none = || format!("There is no backup: Keyrack has not changed a file of {}", client.title);
    Ok(secrets.get(BACKUP).with_context(none)?.expose_secret().into())
}

fn owner(client: &Client) -> String {
    format!("@client:{}", client.id)
}

fn name(file: &Path) -> String {
    format!("edits:{}", file.display())
}
