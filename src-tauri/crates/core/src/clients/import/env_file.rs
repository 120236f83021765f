//! The `.env` file that an entry's `envFile` names.

use std::path::Path;

use crate::config::entry::Entry;
use crate::files::{self, BOM};
use crate::home::Home;

/// Adds its variables to the entry, and gives a note of what happened.
pub fn copy_into(entry: &mut Entry, written: &str, project: Option<&Path>, home: &Home) -> String {
    let path = written.replace("${userHome}", "~").replace("${workspaceFolder}", ".");
    let path = project.unwrap_or(Path::new("")).join(home.expand_tilde(&path));
    let Some(Ok(Some(text))) = (path.is_absolute() && path.is_file()).then(|| files::read(&path))
    else {
        return format!(
            "Its envFile, {written}, cannot be read. Add those variables to the server"
        );
    };
    for (name, value) in text.trim_start_matches(BOM).lines().filter_map(assignment) {
        entry.env.entry(name.into()).or_insert(value.into());
    }
    format!("The variables in {} were copied, and will not follow that file", path.display())
}

fn assignment(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.trim().trim_start_matches("export ").split_once('=')?;
    let (name, value) = (name.trim(), value.trim());
    let quoted =
        ['"', '\''].iter().find_map(|&quote| value.strip_prefix(quote)?.rsplit_once(quote));
    let value = quoted.or(value.split_once(" #")).map_or(value, |(value, _)| value);
    (!name.is_empty() && !name.contains(['#', ' '])).then_some((name, value))
}
