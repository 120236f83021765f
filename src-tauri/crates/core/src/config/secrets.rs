//! Taking typed secrets out of an entry, so that its file holds only their names.

use indexmap::IndexMap;

use super::entry::Entry;
use super::id::Scope;
use super::mask::{self, Odds};
use super::variables::{self, Piece, Reference};
use crate::api::servers::{ApiKey, ServerDraft};

pub type Values = IndexMap<String, String>;

/// The draft's entry as its file should hold it, and the secrets that it then refers to.
pub fn extract(draft: ServerDraft, scope: &Scope) -> (Entry, Values) {
    let ServerDraft { mut entry, plain, secrets, name: server, .. } = draft;
    let mut taker = Taker { in_use: names(&entry), values: secrets };

    for (name, value) in entry.env.iter_mut().filter(|(name, _)| !plain.contains(name)) {
        taker.take_value(name, value);
    }
    for (name, value) in entry.headers.iter_mut().filter(|(name, _)| !plain.contains(name)) {
        // In a project's file the name is also one that a teammate sets in their shell.
        let name = if *scope == Scope::User { name.clone() } else { format!("{server}_{name}") };
        taker.take_value(&name, value);
    }
    let oauth = &mut entry.oauth;
    for (name, value) in
        [("CLIENT_SECRET", &mut oauth.client_secret), ("PRIVATE_KEY", &mut oauth.private_key)]
    {
        if let Some(value) = value {
            taker.take_value(name, value);
        }
    }
    let mut words = mask::replace(&entry.target_words(), Odds::Likely, |secret| {
        // A variable's braces may lie outside this part of the word.
        if secret.contains(['$', '}'])
            && entry.target_words().iter().any(|word| word.contains("${"))
        {
            return secret.into();
        }
        taker.store(&format!("{server}_KEY"), secret)
    });
    if entry.transport.is_remote() {
        entry.url = words.remove(0);
    } else {
        (entry.command, entry.args) = (words.remove(0), words);
    }

    if *scope != Scope::User {
        entry.texts_mut().for_each(|text| *text = text.replace("${secret:", "${"));
    }
    (entry, taker.values)
}

/// The names of the secrets that an entry can use.
pub fn usable_names(entry: &Entry, scope: &Scope) -> Vec<String> {
    let name = |reference| match reference {
        Reference::Secret(name) => Some(name),
        Reference::Variable(name) => (*scope != Scope::User).then_some(name),
    };
    variables::references(entry).into_iter().filter_map(name).collect()
}

/// The header or variable that holds the server's key: one whose secret is missing, or else the
/// first that is named like a key.
pub fn api_key(entry: &Entry, stored: &[String]) -> Option<ApiKey> {
    let fields = if entry.transport.is_remote() { &entry.headers } else { &entry.env };
    let is_missing = |value: &str| {
        secret_in(value).is_some_and(|name| !stored.iter().any(|stored| stored == name))
    };
    let missing = fields.iter().find(|(_, value)| is_missing(value));
    let (name, _) =
        missing.or_else(|| fields.iter().find(|(name, _)| mask::names_a_secret(name)))?;
    Some(ApiKey { name: name.clone(), missing: missing.is_some() })
}

/// Puts a newly typed key in the header or variable `field`, keeping a scheme such as `Bearer`.
pub fn replace_key(draft: &mut ServerDraft, field: &str, key: &str) {
    let entry = &mut draft.entry;
    let fields = if entry.transport.is_remote() { &mut entry.headers } else { &mut entry.env };
    let value = fields.entry(field.into()).or_default();
    let (typed_scheme, key) = mask::split_scheme(key.trim());
    let scheme = if typed_scheme.is_empty() { mask::split_scheme(value).0 } else { typed_scheme };
    let name = secret_in(value).map_or_else(|| variable_name(field), String::from);
    *value = format!("{scheme}{}", variables::secret_reference(&name));
    draft.secrets.insert(name, key.into());
}

struct Taker {
    /// Names that the entry already refers to, whose stored values must not be overwritten.
    in_use: Vec<String>,
    values: Values,
}

impl Taker {
    /// Variables in the value stay in the file, so that a stored secret is never expanded.
    fn take_value(&mut self, name: &str, value: &mut String) {
        if mask::is_harmless_as(name, value) {
            return;
        }
        let (scheme, rest) = mask::split_scheme(value);
        let mut kept = scheme.to_owned();
        for piece in variables::pieces(rest) {
            kept += &match piece {
                Piece::Text(text)
                    if mask::is_glue(text) && !text.contains(['$', '{']) && text != rest =>
                {
                    text.into()
                }
                Piece::Text(text) => self.store(name, text),
                Piece::Variable { source, .. } => source.into(),
                Piece::Secret(name) => variables::secret_reference(name),
            };
        }
        *value = kept;
    }

    fn store(&mut self, wanted: &str, value: &str) -> String {
        let wanted = variable_name(wanted);
        let mut name = wanted.clone();
        for number in 2.. {
            if !self.in_use.contains(&name) && !self.values.contains_key(&name) {
                break;
            }
            name = format!("{wanted}_{number}");
        }
        self.values.insert(name.clone(), value.into());
        variables::secret_reference(&name)
    }
}

fn names(entry: &Entry) -> Vec<String> {
    let name = |(Reference::Secret(name) | Reference::Variable(name))| name;
    variables::references(entry).into_iter().map(name).collect()
}

fn secret_in(value: &str) -> Option<&str> {
    variables::pieces(value).into_iter().find_map(|piece| match piece {
        Piece::Secret(name) => Some(name),
        _ => None,
    })
}

fn variable_name(text: &str) -> String {
    let name = text.replace(|c: char| !c.is_ascii_alphanumeric(), "_").to_ascii_uppercase();
    if name.starts_with(|c: char| c.is_ascii_digit()) { format!("_{name}") } else { name }
}
