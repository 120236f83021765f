//! Telling secrets from harmless text, and hiding them where a target is shown.

use super::entry::Entry;

/// Whether a typed env or header value may stay in the file: a number, a boolean, a path or a variable.
pub fn is_harmless(_value: &str) -> bool {
    todo!()
}

/// Whether a flag, query parameter or variable of this name is likely to hold a secret.
pub fn names_a_secret(_name: &str) -> bool {
    todo!()
}

/// Whether a word looks like a token or key.
pub fn looks_secret(_word: &str) -> bool {
    todo!()
}

/// The entry's URL or command line, with anything that looks secret masked.
pub fn target(_entry: &Entry) -> String {
    todo!()
}
