//! The commands. Each sends the host what was asked and prints the reply; none decides anything.

mod account;
mod activity;
mod bridge;
mod client;
mod connect;
mod doctor;
mod host;
mod import;
mod mcp;
mod permissions;
mod projects;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::Shell;
use keyrack_core::home::Home;

use crate::session::Session;
use crate::{output, panel, prompt};

/// Set up MCP servers once, and give their tools to every AI client
#[derive(Parser)]
#[command(name = "keyrack", version, max_term_width = 100, after_help = HELP)]
pub struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print the result as JSON
    #[arg(long, global = true, display_order = 100)]
    json: bool,
}

const HELP: &str = "\
Examples:
  keyrack import                    take over the servers of the clients that you use
  keyrack mcp install               add a server
  keyrack client connect cursor     give a client the tools
  keyrack mcp reset-auth cf         switch one server to another account

Exit codes: 0 done, 1 failed, 2 wrong usage.";

#[derive(Subcommand)]
enum Command {
    /// Install, sign in to, inspect and call servers
    #[command(subcommand)]
    Mcp(mcp::Command),
    /// See and change the accounts that servers act as
    #[command(subcommand)]
    Account(account::Command),
    /// Allow or deny tools
    #[command(subcommand)]
    Permissions(permissions::Command),
    /// Connect AI clients, and choose what each sees
    #[command(subcommand)]
    Client(client::Command),
    /// Take over the servers in other clients' config files
    Import(import::Import),
    /// Trust the servers in a project's .mcp.json
    #[command(subcommand)]
    Project(projects::Project),
    /// Add the servers in a plugin's folder
    #[command(subcommand)]
    Plugin(projects::Plugin),
    /// Serve the tools over standard input and output. A client's config runs this
    Bridge(bridge::Bridge),
    /// Open the servers' panel in this terminal
    Tui,
    /// Show who called what, and as which account
    Activity(activity::Activity),
    /// Check the set-up, and print a report that is safe to share
    Doctor,
    /// Run Keyrack without a window
    Serve {
        /// Exit when idle, and quietly if Keyrack already runs
        #[arg(long, hide = true)]
        on_demand: bool,
    },
    /// Stop Keyrack and its servers
    Stop,
    /// Print a script that completes these commands in a shell
    #[command(after_help = "Example:\n  source <(keyrack completions bash)")]
    Completions { shell: Shell },
}

impl Cli {
    /// Exits after showing help, the version or a usage error.
    pub fn from_arguments() -> Self {
        Self::parse_from(mcp::shield_install_words(std::env::args_os().collect()))
    }

    pub fn run(self) -> Result<()> {
        let session = Session::new(Home::from_env()?, self.json);
        if let Command::Bridge(bridge) = self.command {
            return bridge.run(&session.home);
        }
        prompt::set_style();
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
            Self::Account(command) => command.run(session).await,
            Self::Permissions(command) => command.run(session).await,
            Self::Client(command) => command.run(session).await,
            Self::Import(command) => command.run(session).await,
            Self::Project(command) => command.run(session).await,
            Self::Plugin(command) => command.run(session).await,
            Self::Activity(command) => command.run(session).await,
            Self::Bridge(_) => unreachable!("the bridge runs outside the runtime"),
            Self::Tui => panel::run(session).await,
            Self::Doctor => doctor::run(session).await,
            Self::Completions { shell } => completions(shell),
            Self::Serve { on_demand } => host::serve(&session.home, on_demand).await,
            Self::Stop => host::stop(&session.home).await,
        }
    }
}

fn completions(shell: Shell) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "keyrack", &mut script);
    output::result(String::from_utf8(script)?);
    Ok(())
}
