//! Edits to a client's file that can be undone to the byte, even after other edits.
//!
//! Syntax trees tidy the text around what they change, so these edits splice the text instead.
//! Each is checked by reading the result: it must differ in the one entry, and in nothing else.

mod json;
mod toml;

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::syntax::{Syntax, value_at};
use crate::files::BOM;

/// A file's text, and the place in it where servers are listed.
pub struct Editor<'a> {
    format: &'static dyn Format,
    syntax: Syntax,
    path: &'a [&'a str],
    bom: &'a str,
    text: String,
}

/// What was put in only to hold a new entry.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Scaffold {
    /// Text added to the end of the file, ahead of the entry.
    appended: String,
    /// How many of the innermost enclosing objects are new.
    created: usize,
    /// The inside of an object that held only white space.
    blank: Option<String>,
}

/// An entry that was taken out.
#[derive(Clone, Serialize, Deserialize)]
pub struct Taken {
    pub name: String,
    value: Value,
    cuts: Vec<Cut>,
}

/// A piece of text, and where it stood: `gap` away from the entry `neighbour`.
#[derive(Clone, Serialize, Deserialize)]
struct Cut {
    text: String,
    neighbour: Option<String>,
    gap: String,
}

trait Format: Sync {
    /// Adds the entry after all others.
    fn add(&self, text: &mut String, path: &[&str], name: &str, value: &Value) -> Result<Scaffold>;
    fn replace(&self, text: &mut String, path: &[&str], name: &str, value: &Value) -> Result<()>;
    /// Undoes `add`.
    fn remove(&self, text: &mut String, path: &[&str], name: &str, of: &Scaffold) -> Result<()>;
    fn cut(&self, text: &mut String, path: &[&str], name: &str) -> Result<Vec<Cut>>;
    /// Undoes one cut.
    fn paste(&self, text: &mut String, path: &[&str], cut: &Cut) -> Result<()>;
}

impl<'a> Editor<'a> {
    pub fn new(syntax: Syntax, path: &'a [&'a str], text: &'a str) -> Result<Self> {
        let format: &dyn Format = match syntax {
            Syntax::Json => &json::Json,
            Syntax::Toml => &toml::Toml,
            Syntax::Yaml => bail!("Keyrack does not write YAML, since its comments would be lost"),
        };
        let (bom, text) = text.split_at(text.len() - text.trim_start_matches(BOM).len());
        Ok(Self { format, syntax, path, bom, text: text.into() })
    }

    pub fn text(&self) -> String {
        format!("{}{}", self.bom, self.text)
    }

    pub fn get(&self, name: &str) -> Result<Option<Value>> {
        Ok(self.split(&self.text, name)?.0)
    }

    pub fn add(&mut self, name: &str, value: &Value) -> Result<Scaffold> {
        self.checked(name, Some(value), |format, text, path| format.add(text, path, name, value))
    }

    pub fn replace(&mut self, name: &str, value: &Value) -> Result<()> {
        self.checked(name, Some(value), |format, text, path| {
            format.replace(text, path, name, value)
        })
    }

    pub fn remove(&mut self, name: &str, scaffold: &Scaffold) -> Result<()> {
        self.checked(name, None, |format, text, path| format.remove(text, path, name, scaffold))
    }

    pub fn take_out(&mut self, name: &str) -> Result<Taken> {
        let Some(value) = self.get(name)? else { bail!("\"{name}\" is not in the file") };
        let cuts = self.checked(name, None, |format, text, path| format.cut(text, path, name))?;
        Ok(Taken { name: name.into(), value, cuts })
    }

    /// Puts the entry back as it was written, or, if its place has gone, after the others.
    pub fn put_back(&mut self, taken: &Taken) -> Result<()> {
        let pasted = self.checked(&taken.name, Some(&taken.value), |format, text, path| {
            taken.cuts.iter().rev().try_for_each(|cut| format.paste(text, path, cut))
        });
        pasted.or_else(|_| self.add(&taken.name, &taken.value).map(drop))
    }

    fn checked<T>(
        &mut self,
        name: &str,
        expected: Option<&Value>,
        edit: impl FnOnce(&dyn Format, &mut String, &[&str]) -> Result<T>,
    ) -> Result<T> {
        let (_, rest) = self.split(&self.text, name)?;
        let mut text = self.text.clone();
        let outcome = edit(self.format, &mut text, self.path)?;
        ensure!(
            self.split(&text, name).ok() == Some((expected.cloned(), rest)),
            "The file's layout does not let Keyrack change \"{name}\" alone"
        );
        self.text = text;
        Ok(outcome)
    }

    /// The entry, and everything else but the objects that only hold it.
    fn split(&self, text: &str, name: &str) -> Result<(Option<Value>, Value)> {
        let mut rest = self.syntax.read(text)?;
        let entry = value_at(&rest, self.path).and_then(|listed| listed.get(name)).cloned();
        prune(&mut rest, self.path, name);
        Ok((entry, rest))
    }
}

/// The line ending that the text uses.
fn newline(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}

fn line_start(text: &str, at: usize) -> usize {
    text[..at].rfind('\n').map_or(0, |end| end + 1)
}

fn prune(value: &mut Value, path: &[&str], name: &str) {
    let Value::Object(fields) = value else { return };
    let Some((&key, deeper)) = path.split_first() else {
        fields.remove(name);
        return;
    };
    if let Some(inner) = fields.get_mut(key) {
        prune(inner, deeper, name);
        if inner.as_object().is_some_and(|inner| inner.is_empty()) {
            fields.remove(key);
        }
    }
}
