//! `keyrack mcp`: the servers.

mod call;
mod inspect;
mod install;
pub mod manage;
mod question;
mod sign_in;
mod wizard;

use anyhow::Result;
use clap::{Args, Subcommand};
use keyrack_core::api::accounts::SignInMode;

use crate::session::Session;
pub use install::shield_install_words;

#[derive(Subcommand)]
pub enum Command {
    /// Add a server. With no arguments, a wizard asks for it
    Install(install::Install),
    /// List the servers and how they are
    List {
        /// Wait until none is starting
        #[arg(long)]
        wait: bool,
    },
    /// Show one server in full
    Show { name: String },
    /// Remove a server, with its secrets and rules
    Uninstall { name: String },
    /// Switch a server on
    Enable(WithSignIn),
    /// Switch a server off
    Disable { name: String },
    /// Start a server afresh, and wait for the outcome
    Reconnect { name: String },
    /// Show what a server has logged
    Logs {
        name: String,
        /// Keep printing new lines
        #[arg(short, long)]
        follow: bool,
    },
    /// Sign in to a server, or renew its account
    #[command(after_help = sign_in::HELP)]
    Login(WithSignIn),
    /// Switch one server to another account, and leave the rest as they are
    #[command(after_help = sign_in::HELP)]
    ResetAuth(WithSignIn),
    /// Sign one server out. Its account is revoked if no other server uses it
    Logout(WithSignIn),
    /// Show each step of a server's last sign-in, with secrets removed
    Trace { name: String },
    /// Replace a server's API key, from a hidden prompt or standard input
    #[command(after_help = "Example:\n  keyrack mcp set-key web-reader < key.txt")]
    SetKey { name: String },
    /// List the tools of one server, or of all
    Tools { name: Option<String> },
    /// Call a tool, through the same permissions as any client
    Call(call::Call),
}

#[derive(Args)]
pub struct WithSignIn {
    name: String,
    /// Print the sign-in link without opening it
    #[arg(long)]
    no_browser: bool,
}

impl Command {
    pub async fn run(self, session: &Session) -> Result<()> {
        match self {
            Self::Install(install) => install.run(session).await,
            Self::List { wait } => inspect::list(session, wait).await,
            Self::Show { name } => inspect::show(session, name).await,
            Self::Uninstall { name } => manage::uninstall(session, name).await,
            Self::Enable(server) => manage::enable(session, server).await,
            Self::Disable { name } => manage::disable(session, name).await,
            Self::Reconnect { name } => manage::reconnect(session, name).await,
            Self::Logs { name, follow } => inspect::logs(session, name, follow).await,
            Self::Login(server) => manage::login(session, server, SignInMode::Login).await,
            Self::ResetAuth(server) => manage::login(session, server, SignInMode::Reset).await,
            Self::Logout(server) => manage::logout(session, server.name).await,
            Self::Trace { name } => inspect::trace(session, name).await,
            Self::SetKey { name } => manage::set_key(session, name).await,
            Self::Tools { name } => inspect::tools(session, name).await,
            Self::Call(call) => call.run(session).await,
        }
    }
}
