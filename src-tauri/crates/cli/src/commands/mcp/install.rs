//! `keyrack mcp install`. The help is here, and the grammar is the core's.

use std::ffi::OsString;

use anyhow::Result;
use clap::Args;
use keyrack_core::api::servers::AddServer;
use keyrack_core::config::install;

use super::manage;
use crate::session::Session;
use crate::usage;

#[derive(Args)]
#[command(
    override_usage = "keyrack mcp install [NAME] [stdio|http|sse|ws] [OPTIONS] [--] <TARGET>...",
    after_help = HELP
)]
pub struct Install {
    #[arg(last = true, hide = true)]
    words: Vec<String>,
    /// Print the sign-in link without opening it
    #[arg(long)]
    no_browser: bool,
}

const HELP: &str = "\
TARGET is a command line or a URL. Put -- before a command line that has options of its own.

Examples:
  keyrack mcp install my-server stdio npx -y @modelcontextprotocol/server-github
  keyrack mcp install my-http http https://api.example.com/mcp
  keyrack mcp install github stdio --env GITHUB_TOKEN=ghp_xxx -- npx -y some-server
  keyrack mcp install db --scope project -- uvx mcp-server-sqlite --db-path app.db";

impl Install {
    pub async fn run(self, session: &Session) -> Result<()> {
        let install::Install { draft, replace } =
            install::from_words(&self.words, &std::env::current_dir()?)
                .map_err(|error| usage(format!("{error:#}")))?;
        let added = session.send(AddServer { draft, replace }).await?;
        let verb = if added.replaced { "Updated" } else { "Installed" };
        let done = format!("{verb} MCP server {} in {}", added.server.name, added.file.display());
        session.report(&added.server, done)?;
        manage::see_it_start(session, &added.server, self.no_browser).await
    }
}

/// Moves the words after `mcp install`, but for our own flags, behind a `--`. The parser then
/// hands them over untouched, their own `--` included.
pub fn shield_install_words(mut arguments: Vec<OsString>) -> Vec<OsString> {
    let mut words = arguments.iter().enumerate().skip(1).filter(|(_, word)| *word != "--json");
    let start = match (words.next(), words.next()) {
        (Some((_, first)), Some((at, second))) if first == "mcp" && second == "install" => at + 1,
        _ => return arguments,
    };
    let mut words = arguments.split_off(start);
    let target = words.split_off(words.iter().position(|word| word == "--").unwrap_or(words.len()));
    let alone = words.len() == 1;
    let ours = |word: &mut OsString| match word.to_str() {
        Some("--json" | "--no-browser" | "--help") => true,
        Some("-h") => alone,
        _ => false,
    };
    arguments.extend(words.extract_if(.., ours));
    [arguments, vec!["--".into()], words, target].concat()
}

#[cfg(test)]
mod tests {
    fn shielded(line: &str) -> std::ffi::OsString {
        super::shield_install_words(line.split(' ').map(Into::into).collect()).join(" ".as_ref())
    }

    #[test]
    fn our_flags_count_only_before_the_double_dash() {
        assert_eq!(
            shielded("k --json mcp install a --no-browser --env A=1 -- run --json --help"),
            "k --json mcp install --no-browser -- a --env A=1 -- run --json --help"
        );
        assert_eq!(shielded("k mcp install -h"), "k mcp install -h --");
        assert_eq!(shielded("k mcp install psql -h db"), "k mcp install -- psql -h db");
        assert_eq!(shielded("k mcp show install"), "k mcp show install");
    }
}
