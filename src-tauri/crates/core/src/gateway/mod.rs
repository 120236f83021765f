//! Serves all servers to AI clients as one MCP server.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::api::Caller;
use crate::api::clients::NameForm;
use crate::config::id::ServerId;
use crate::config::settings::Settings;
use crate::host::{Connection, Core};

/// A bridge's command line, which overrides the client's settings.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct BridgeOptions {
    pub client: Option<String>,
    pub names: Option<NameForm>,
    pub server: Option<String>,
}

pub struct Gateway {}

impl Gateway {
    pub fn new(
        _services: &Arc<crate::services::Services>,
        _manager: &Arc<crate::manager::Manager>,
        _registry: &Arc<crate::registry::Registry>,
        _gate: &Arc<crate::gate::Gate>,
    ) -> Arc<Self> {
        Arc::new(Self {})
    }

    /// Speaks MCP on a bridge's connection until it ends.
    pub async fn serve_bridge(
        self: &Arc<Self>,
        _options: BridgeOptions,
        _caller: Caller,
        _connection: Connection,
    ) {
        let _: Option<Core> = None;
        todo!()
    }

    pub async fn shut_down(&self) {}
}

/// A server's place in the clients' selections, taken out for a rename or an undo.
#[derive(Default)]
pub struct Belongings {}

pub fn detach(_settings: &mut Settings, _server: &ServerId) -> Belongings {
    Belongings::default()
}

pub fn attach(_settings: &mut Settings, _server: &ServerId, _belongings: &Belongings) {}

/// Why no client can be offered a tool with this definition.
pub fn withheld(_definition: &crate::wire::Json) -> Option<String> {
    None
}
