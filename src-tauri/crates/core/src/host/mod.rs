//! The one process that owns a data folder, and the way that others reach it.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use serde_json::value::RawValue;
use tokio::sync::mpsc;

use crate::api::{self, Caller, Command, Event};
use crate::auth::Auth;
use crate::gate::{Gate, Questions};
use crate::gateway::{BridgeOptions, Gateway};
use crate::home::Home;
use crate::manager::{Manager, Place};
use crate::registry::Registry;
use crate::services::Services;
use crate::wire::LineReader;

/// The parts of a running host.
pub struct Core {
    pub services: Arc<Services>,
    pub auth: Arc<Auth>,
    pub questions: Arc<Questions>,
    pub manager: Arc<Manager>,
    pub gate: Arc<Gate>,
    pub registry: Arc<Registry>,
    pub gateway: Arc<Gateway>,
}

impl Core {
    /// Where a front end's command comes from. Its client name is `cli` or `window`.
    pub fn place(&self, _caller: &Caller) -> Place {
        todo!()
    }

    /// Finds a server by its id, or by its name as the caller sees it.
    pub fn server(&self, _caller: &Caller, _server: &str) -> Result<Arc<crate::manager::Server>> {
        todo!()
    }
}

/// Who runs the host.
#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    /// `keyrack serve --on-demand`, started by another program. It exits when idle.
    OnDemand,
    /// `keyrack serve`, typed by a person.
    Terminal,
    App,
}

pub struct Host {}

impl Host {
    /// Takes the data folder's lock and starts listening. `None` if another host has it.
    /// Runs on the current Tokio runtime, which should have a thread to itself.
    pub async fn start(_home: &Home, _owner: Owner) -> Result<Option<Self>> {
        todo!()
    }

    /// Serves until `StopHost`, a signal or idleness, then shuts down cleanly.
    pub async fn run(self) -> Result<()> {
        todo!()
    }
}

/// Sends `tracing` to rotating files in the logs folder.
pub fn start_logging(_home: &Home) -> Result<()> {
    todo!()
}

/// A connection to the host, after the greeting.
pub struct Connection {
    pub lines: LineReader<Box<dyn tokio::io::AsyncRead + Send + Unpin>>,
    pub writer: Box<dyn tokio::io::AsyncWrite + Send + Unpin>,
}

#[derive(Clone, Copy, PartialEq)]
pub enum IfNoHost {
    /// Starts `keyrack serve --on-demand`, detached.
    Start,
    /// Fails with [`api::Code::HostGone`].
    Fail,
}

/// Connects as a bridge. From here on the connection carries MCP, one frame to a line.
pub async fn dial_bridge(
    _home: &Home,
    _options: BridgeOptions,
    _if_no_host: IfNoHost,
) -> Result<Connection> {
    todo!()
}

#[derive(Clone, Copy, PartialEq)]
pub enum Front {
    /// Sends commands, and gets no events.
    Command,
    /// Also follows events, but answers no questions.
    Follower,
    /// The terminal panel.
    Panel,
    /// The desktop app. A host whose keychain is locked yields to it: `HostGone`, so try hosting.
    Window,
}

/// A front end's connection to the host.
#[derive(Clone)]
pub struct Link {}

impl Link {
    /// The events begin with a snapshot, and end when the host goes away. An older host is
    /// stopped first.
    pub async fn open(
        _home: &Home,
        _front: Front,
        _if_no_host: IfNoHost,
    ) -> Result<(Self, mpsc::Receiver<Event>), api::Error> {
        todo!()
    }

    pub async fn send<C: Command>(&self, _command: C) -> Result<C::Reply, api::Error> {
        todo!()
    }

    /// For passing on a command without reading it.
    pub async fn send_raw(
        &self,
        _name: &str,
        _params: &RawValue,
    ) -> Result<Box<RawValue>, api::Error> {
        todo!()
    }

    /// Waits until the host has gone and its lock is free.
    pub async fn closed(&self) {
        todo!()
    }

    /// The version of the host that answered.
    pub fn host_version(&self) -> &str {
        todo!()
    }
}

/// The installed `keyrack` program.
pub fn program() -> Result<PathBuf> {
    todo!()
}

/// Starts a host with no window, as the app does on quitting.
pub fn start_on_demand(_home: &Home) -> Result<()> {
    todo!()
}

/// Opens the desktop app, if it is installed and there is a display.
pub fn open_app(_home: &Home) -> bool {
    todo!()
}
