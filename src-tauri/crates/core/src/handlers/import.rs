use std::sync::Arc;

use anyhow::Result;
use tokio::sync::Mutex;

use crate::api::import::*;
use crate::api::{Caller, Handles};
use crate::clients;
use crate::parts::Core;

/// Each change here reads, and then writes, several files.
static TURN: Mutex<()> = Mutex::const_new(());

impl Handles<PreviewImport> for Core {
    async fn handle(
        self: &Arc<Self>,
        caller: &Caller,
        command: PreviewImport,
    ) -> Result<ImportPreview> {
        clients::preview(self, caller, command.file).await
    }
}

impl Handles<Import> for Core {
    async fn handle(self: &Arc<Self>, caller: &Caller, command: Import) -> Result<Vec<String>> {
        let _turn = TURN.lock().await;
        clients::import(self, caller, command.file, command.chosen).await
    }
}

impl Handles<FindClients> for Core {
    async fn handle(self: &Arc<Self>, caller: &Caller, _: FindClients) -> Result<Vec<FoundClient>> {
        clients::find(self, caller).await
    }
}

impl Handles<ConnectClient> for Core {
    async fn handle(
        self: &Arc<Self>,
        caller: &Caller,
        command: ConnectClient,
    ) -> Result<FileChange> {
        let _turn = TURN.lock().await;
        clients::connect(self, caller, command).await
    }
}

impl Handles<DisconnectClient> for Core {
    async fn handle(
        self: &Arc<Self>,
        caller: &Caller,
        command: DisconnectClient,
    ) -> Result<FileChange> {
        let _turn = TURN.lock().await;
        clients::disconnect(self, caller, command).await
    }
}

impl Handles<ReadClientBackup> for Core {
    async fn handle(self: &Arc<Self>, _: &Caller, command: ReadClientBackup) -> Result<String> {
        clients::backup(&self.auth, &command.client).await
    }
}
