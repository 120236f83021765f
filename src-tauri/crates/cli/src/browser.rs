//! Opens a link in the person's browser, with no shell in between.

use std::path::Path;
use std::process::Stdio;

use anyhow::{Context, Result};
use keyrack_core::config::command_line;
use keyrack_core::urls;

use crate::output;

#[cfg(target_os = "macos")]
const OPENER: &[&str] = &["open"];
#[cfg(windows)]
const OPENER: &[&str] = &["rundll32", "url.dll,FileProtocolHandler"];
#[cfg(not(any(target_os = "macos", windows)))]
const OPENER: &[&str] = &["xdg-open"];

/// Uses `$BROWSER` if it is set, and the system's opener otherwise.
pub fn open(link: &str) -> Result<()> {
    let url = urls::web_page(link)?;
    let words = words_for(&std::env::var("BROWSER").unwrap_or_default(), url.as_str());
    #[expect(clippy::disallowed_methods, reason = "a browser needs this terminal's variables")]
    let mut command = tokio::process::Command::new(&words[0]);
    command.args(&words[1..]).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    // In a group of its own, Ctrl-C here does not close it.
    #[cfg(unix)]
    command.process_group(0);
    command.spawn().with_context(|| format!("Cannot start {}", words[0]))?;
    Ok(())
}

pub fn open_or_warn(url: &str) {
    if let Err(error) = open(url) {
        output::warning(&format!("{error:#}. Open the link yourself."));
    }
}

/// `browser` is a program's path, or a command line in which `%s` may stand for the link.
fn words_for(browser: &str, url: &str) -> Vec<String> {
    let mut words = if Path::new(browser).is_file() {
        vec![browser.into()]
    } else {
        command_line::split(browser).unwrap_or_default()
    };
    if words.is_empty() {
        words.extend(OPENER.iter().map(ToString::to_string));
    }
    if !words.iter().any(|word| word.contains("%s")) {
        words.push("%s".into());
    }
    words.iter().map(|word| word.replace("%s", url)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_link_stays_one_argument() {
        let url = "https://example.com/?a=1&b=$(x) y";
        assert_eq!(words_for("firefox -P 'my work'", url), ["firefox", "-P", "my work", url]);
        assert_eq!(words_for("firefox %s --new-tab", url), ["firefox", url, "--new-tab"]);
        assert_eq!(words_for(" ", url), [OPENER, &[url]].concat());
    }
}
