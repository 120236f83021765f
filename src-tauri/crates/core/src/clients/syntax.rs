//! Reads JSON, TOML and YAML into one kind of value.

use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::{Value, json};

use super::yaml;
use crate::config::jsonc;
use crate::files::BOM;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Syntax {
    Json,
    Toml,
    Yaml,
}

impl Syntax {
    /// Goes by the last ending that it knows, so that `config.toml.bak` is TOML.
    pub fn of(file: &Path) -> Self {
        let name = file.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
        let known = name.rsplit('.').find_map(|ending| match ending {
            "json" | "jsonc" => Some(Self::Json),
            "toml" => Some(Self::Toml),
            "yaml" | "yml" => Some(Self::Yaml),
            _ => None,
        });
        known.unwrap_or(Self::Json)
    }

    /// Gives an object, or from YAML also a list. Errors give a place, but never quote the line,
    /// which may hold a secret.
    pub fn read(self, text: &str) -> Result<Value> {
        let text = text.trim_start_matches(BOM);
        ensure!(!text.starts_with("```"), "line 1, column 1: remove the ``` lines around the text");
        match self {
            Self::Json => jsonc::read(text).map(Value::Object),
            Self::Toml => toml_edit::de::from_str(text).map_err(|error| {
                let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or("");
                let line = before.matches('\n').count() + 1;
                let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
                anyhow!("line {line}, column {column}: {}", error.message())
            }),
            Self::Yaml => yaml::read(text),
        }
    }
}

pub fn read_file(file: &Path, text: &str) -> Result<Value> {
    Syntax::of(file).read(text).with_context(|| format!("Cannot read {}", file.display()))
}

pub fn value_at<'a>(document: &'a Value, path: &[&str]) -> Option<&'a Value> {
    path.iter().try_fold(document, |value, key| value.get(key))
}

pub fn nested(path: &[&str], value: Value) -> Value {
    path.iter().rev().fold(value, |inner, &key| json!({ key: inner }))
}
