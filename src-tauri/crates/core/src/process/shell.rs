//! The environment that a terminal would have, which an app started from an icon lacks.

use std::env::{join_paths, split_paths};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use indexmap::IndexSet;
use tokio::io::AsyncReadExt;
use tokio::time::timeout;

use super::{Tree, Variables, command, environment, own_variables};
use crate::limits::MB;

/// Sets the variables apart from whatever a profile prints.
const MARKER: &str = "--keyrack-environment--";

/// Searched last, for when the shell does not answer. Relative ones are in the home folder.
const USUAL_PLACES: &str = ".local/bin .cargo/bin .volta/bin .bun/bin .deno/bin .asdf/shims \
    .local/share/mise/shims /opt/homebrew/bin /usr/local/bin /usr/bin /bin /snap/bin";

pub(super) async fn variables(home: &Path, by_hand: bool, limit: Duration) -> Variables {
    let own = own_variables();
    // Windows has no login shell: every program gets the person's variables.
    if cfg!(windows) {
        return own;
    }
    let base = environment::for_server(&own);
    let answer = timeout(limit, ask(home, &base)).await.context("it took too long").flatten();
    let mut variables = answer.unwrap_or_else(|error| {
        tracing::warn!("The login shell did not give its environment: {error:#}");
        base
    });

    let sources = if by_hand { [&own, &variables] } else { [&variables, &own] };
    let listed = sources.into_iter().filter_map(|source| source.get("PATH")).flat_map(split_paths);
    let usual = USUAL_PLACES.split_whitespace().map(|place| home.join(place));
    // A relative entry would let the folder that a server runs in supply its program.
    let folders: IndexSet<PathBuf> = listed
        .filter(|folder| folder.is_absolute())
        .chain(usual.filter(|place| place.is_dir()))
        .collect();
    if by_hand {
        variables.extend(own);
    }
    if let Ok(path) = join_paths(folders) {
        variables.insert("PATH".into(), path.to_string_lossy().into());
    }
    variables.retain(|name, _| !matches!(name.as_str(), "_" | "PWD" | "OLDPWD" | "SHLVL"));
    variables
}

async fn ask(home: &Path, base: &Variables) -> Result<Variables> {
    let shell =
        base.get("SHELL").filter(|shell| !shell.is_empty()).map_or("/bin/sh", String::as_str);
    let mut command = command(shell, base);
    // The C shells refuse `-l` beside other options.
    if !shell.ends_with("csh") {
        command.arg("-l");
    }
    // Interactive, because version managers install themselves in the file that only such a
    // shell reads. The script is one that every shell's syntax accepts.
    let script = format!("/bin/sh -c 'printf %s {MARKER}; /usr/bin/env -0; printf %s {MARKER}'");
    command.args(["-i", "-c", &script]).current_dir(home);
    let (_tree, pipes) = Tree::spawn(command).with_context(|| format!("cannot start {shell}"))?;
    let (mut stdout, mut stderr) = (pipes.stdout, pipes.stderr);
    drop(pipes.stdin);
    tokio::spawn(async move { tokio::io::copy(&mut stderr, &mut tokio::io::sink()).await });

    // Read up to the marker and not to the end, since a profile's daemon may keep the pipe open.
    let mut output = Vec::new();
    loop {
        output.reserve(16 * 1024);
        ensure!(stdout.read_buf(&mut output).await? > 0, "{shell} ended without an answer");
        ensure!(output.len() <= 4 * MB, "{shell} printed too much");
        if let Some(variables) = parse(&String::from_utf8_lossy(&output)) {
            return Ok(variables);
        }
    }
}

fn parse(output: &str) -> Option<Variables> {
    let (_, rest) = output.split_once(MARKER)?;
    let (listing, _) = rest.split_once(&format!("\0{MARKER}"))?;
    let pairs = listing.split('\0').filter_map(|pair| pair.split_once('='));
    Some(pairs.map(|(name, value)| (name.into(), value.into())).collect())
}
