//! The commands. Each sends the host what was asked and prints the reply; none decides anything.

mod host;
mod mcp;

use anyhow::Result;
use clap::{Parser, Subcommand};
use keyrack_core::home::Home;

use crate::output;
use crate::session::Session;

/// Set up MCP servers once, and give their tools to every AI client
#[derive(Parser)]
#[command(name = "keyrack", version, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print the result as JSON
    #[arg(long, global = true, display_order = 100)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Install, sign in to, inspect and call servers
    #[command(subcommand)]
    Mcp(mcp::Command),
    /// Run Keyrack without a window
    Serve {
        /// Exit when idle, and quietly if Keyrack already runs
        #[arg(long, hide = true)]
        on_demand: bool,
    },
    /// Stop Keyrack and its servers
    Stop,
}

impl Cli {
    /// Exits after showing help, the version or a usage error.
    pub fn from_arguments() -> Self {
        Self::parse_from(mcp::shield_install_words(std::env::args_os().collect()))
    }

    pub fn run(self) -> Result<()> {
        let session = Session::new(Home::from_env()?, self.json);
        if !output::colour_allowed() {
            inquire::set_global_render_config(inquire::ui::RenderConfig::empty());
        }
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let outcome = runtime.block_on(self.command.run(&session));
        // A read of standard input or of the keychain may never return.
        runtime.shutdown_background();
        outcome
    }
}

impl Command {
    async fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Mcp(command) => command.run(session).await,
            Self::Serve { on_demand } => host::serve(&session.home, on_demand).await,
            Self::Stop => host::stop(&session.home).await,
        }
    }
}
