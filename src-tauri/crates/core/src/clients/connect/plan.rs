//! Works out a file's new text, and the record that undoes it.

use anyhow::Result;
use serde_json::Value;

use super::entry::{self, NAME};
use super::record::Record;
use crate::clients::edit::Editor;

/// Adds or repairs Keyrack's entry, and takes out the entries in `served` that can go alone.
pub fn connect(
    mut editor: Editor,
    record: &mut Record,
    ours: &Value,
    served: &[String],
) -> Result<String> {
    match editor.get(NAME)? {
        None => record.scaffold = editor.add(NAME, ours)?,
        Some(present) => {
            let repaired = entry::repaired(&present, ours);
            if repaired != present {
                editor.replace(NAME, &repaired)?;
            }
        }
    }
    for taken in served.iter().filter_map(|name| editor.take_out(name).ok()) {
        record.taken.retain(|earlier| earlier.name != taken.name);
        record.taken.push(taken);
    }
    Ok(editor.text())
}

/// Undoes `connect`. Also gives the names of entries that were not put back, because the file has
/// one of that name again.
pub fn disconnect(
    mut editor: Editor,
    record: &Record,
    has_bridge: bool,
) -> Result<(String, Vec<String>)> {
    let mut superseded = Vec::new();
    for taken in record.taken.iter().rev() {
        match editor.get(&taken.name)? {
            Some(_) => superseded.push(taken.name.clone()),
            None => editor.put_back(taken)?,
        }
    }
    if has_bridge {
        editor.remove(NAME, &record.scaffold)?;
    }
    Ok((editor.text(), superseded))
}
