//! Finding the program that an entry names, and saying why it cannot run.

use std::env::split_paths;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use anyhow::{Error, Result, anyhow, bail};

use super::Variables;

/// Looks a bare name up on the PATH, with PATHEXT on Windows. Any other starts from `folder`.
pub(super) fn find(program: &Path, variables: &Variables, folder: &Path) -> Result<PathBuf> {
    let path = variables.get("PATH").map_or("", String::as_str);
    let look_up = |program: &Path| which::which_in(program, Some(path), folder);
    if let Ok(found) = look_up(program) {
        return Ok(found);
    }
    let name = program.to_string_lossy();
    let is_bare = program.components().count() == 1;
    let places: Vec<PathBuf> =
        if is_bare { split_paths(path).collect() } else { vec![folder.into()] };
    if let Some(file) = places.iter().map(|place| place.join(program)).find(|file| file.is_file()) {
        bail!("{} is not executable. Allow it to run, as with chmod +x", file.display());
    }
    // The rest is left out of the message, since arguments may hold secrets.
    if let Some((first, _)) = name.split_once(' ')
        && look_up(Path::new(first)).is_ok()
    {
        bail!(
            "\"command\" holds a whole command line. Keep {first} there, and move the rest to \"args\""
        );
    }
    if !is_bare {
        bail!("There is no program at {}. Correct \"command\"", folder.join(program).display());
    }
    let places: Vec<_> = places.iter().map(|place| place.to_string_lossy()).collect();
    bail!(
        "{name} was not found. {}, or give its full path\nLooked in: {}",
        remedy(&name),
        places.join(", ")
    )
}

/// Takes off the `cmd /c` that other clients need on Windows. It exists nowhere else, and would
/// read `&` and `%` in the arguments. A line that uses the shell's operators keeps it.
pub(super) fn without_cmd<'a>(command: &'a str, args: &'a [String]) -> (&'a str, &'a [String]) {
    let is_cmd = ["cmd", "cmd.exe"].iter().any(|name| command.eq_ignore_ascii_case(name));
    let is_operator = |arg: &String| matches!(arg.as_str(), "&" | "&&" | "|" | "||" | "<" | ">");
    match args {
        [flag, program, rest @ ..]
            if is_cmd
                && flag.eq_ignore_ascii_case("/c")
                && !program.contains(' ')
                && !rest.iter().any(is_operator) =>
        {
            (program, rest)
        }
        _ => (command, args),
    }
}

pub(super) fn explain(program: &Path, error: &io::Error) -> Error {
    let program = program.display();
    match error.kind() {
        // The file itself was just found.
        ErrorKind::NotFound => anyhow!(
            "{program} needs an interpreter that is not installed. Check the first line of that file"
        ),
        ErrorKind::InvalidInput => {
            anyhow!("An argument or variable cannot be passed to {program} unchanged: {error}")
        }
        _ => anyhow!("Cannot start {program}: {error}"),
    }
}

fn remedy(program: &str) -> &'static str {
    match program {
        "node" | "npm" | "npx" => "Install Node.js",
        "uv" | "uvx" => "Install uv",
        "docker" => "Install Docker",
        _ => "Install it",
    }
}
