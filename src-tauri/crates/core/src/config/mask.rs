//! Telling secrets from harmless text, and hiding them where a target is shown.

use super::command_line;
use super::entry::Entry;
use super::variables::{self, Piece};

pub const MASK: &str = "•••";

const SECRET_WORDS: [&str; 8] =
    ["token", "secret", "passw", "apikey", "authorization", "credential", "cookie", "signature"];
const SECRET_NAMES: [&str; 7] = ["key", "pat", "pwd", "pass", "auth", "sig", "dsn"];
const TOKEN_PREFIXES: [&str; 10] =
    ["ghp_", "gho_", "github_pat_", "glpat-", "sk-", "sk_", "xoxb-", "xoxp-", "AKIA", "eyJ"];

/// Whether a typed env or header value may stay in the file: a number, a boolean, a path or a variable.
pub fn is_harmless(value: &str) -> bool {
    let pieces = variables::pieces(value);
    let is_harmless_piece = |piece: &Piece| match piece {
        Piece::Text(text) => is_harmless_text(text) || (pieces.len() > 1 && is_glue(text)),
        _ => true,
    };
    pieces.iter().all(is_harmless_piece)
}

/// As [`is_harmless`], but a long number under a name such as `DB_PASSWORD` is a secret too.
pub fn is_harmless_as(name: &str, value: &str) -> bool {
    is_harmless(value) && !(names_a_secret(name) && could_be_a_passcode(value))
}

/// Whether text that stands beside a variable only joins it up, as `Bearer ` or `:` does.
pub fn is_glue(text: &str) -> bool {
    split_scheme(text).1.chars().all(|c| !c.is_alphanumeric())
}

/// Splits `Bearer abc` into `Bearer ` and `abc`.
pub fn split_scheme(value: &str) -> (&str, &str) {
    let starts_with = |scheme: &&str| {
        value.get(..scheme.len()).is_some_and(|head| head.eq_ignore_ascii_case(scheme))
    };
    value
        .split_at(["Bearer ", "Basic ", "Token "].into_iter().find(starts_with).map_or(0, str::len))
}

/// Whether a flag, query parameter or variable of this name is likely to hold a secret.
pub fn names_a_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let last_word = name.rsplit(['-', '_', '.']).next().unwrap_or_default();
    let is_about_one = ["file", "path", "dir", "url", "tokens"].contains(&last_word);
    !is_about_one
        && (SECRET_NAMES.contains(&last_word)
            || SECRET_WORDS.iter().any(|word| name.contains(word)))
}

/// Whether a word looks like a token or key.
pub fn looks_secret(word: &str) -> bool {
    let is_token_char = |c: char| c.is_ascii_alphanumeric() || "-_.=+".contains(c);
    let is_random = |run: &str| {
        run.len() >= 20
            && run.contains(|c: char| c.is_ascii_digit())
            && run.contains(|c: char| c.is_ascii_alphabetic())
    };
    let is_uuid = word.len() == 36 && word.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
    let has_prefix =
        word.len() >= 12 && TOKEN_PREFIXES.iter().any(|prefix| word.starts_with(prefix));
    word.chars().all(is_token_char)
        && (is_uuid || has_prefix || word.split(['-', '_', '.', '=']).any(is_random))
}

/// The entry's URL or command line, with anything that looks secret masked.
pub fn target(entry: &Entry) -> String {
    command_line::join(replace_secrets(&entry.target_words(), |_| MASK.into()))
}

/// Whatever should be kept out of logs and messages, of an entry that has been expanded.
pub fn secrets_in(entry: &Entry) -> Vec<String> {
    let values = entry
        .env
        .iter()
        .chain(&entry.headers)
        .flat_map(|(name, value)| secrets_in_value(name, value));
    let oauth = entry.oauth.client_secret.as_deref();
    values.chain(oauth).chain(secrets_in_words(&entry.target_words())).map(String::from).collect()
}

/// A command line or URL, with each part that looks secret replaced.
pub fn replace_secrets(words: &[&str], mut replacement: impl FnMut(&str) -> String) -> Vec<String> {
    let replace = |(word, secrets): (&&str, Vec<&str>)| {
        let (mut replaced, mut done) = (String::new(), 0);
        for secret in secrets {
            // By position, since a password such as `postgres` may stand elsewhere in the word too.
            let start = secret.as_ptr().addr() - word.as_ptr().addr();
            replaced += &word[done..start];
            replaced += &replacement(secret);
            done = start + secret.len();
        }
        replaced + &word[done..]
    };
    words.iter().zip(secrets_by_word(words)).map(replace).collect()
}

/// The parts of a command line or URL that look secret.
pub fn secrets_in_words<'a>(words: &[&'a str]) -> Vec<&'a str> {
    secrets_by_word(words).flatten().collect()
}

fn secrets_by_word<'a>(words: &[&'a str]) -> impl Iterator<Item = Vec<&'a str>> {
    let mut flag = "";
    words.iter().map(move |&word| {
        let pair = word
            .split_once(['=', ':'])
            .filter(|(name, rest)| !name.contains('/') && !rest.starts_with("//"));
        let mut secrets = match pair {
            Some((name, value)) if !names_a_secret(flag) => {
                secrets_in_value(name, value.trim_start())
            }
            _ if word.starts_with('-') => Vec::new(),
            _ => secrets_in_value(flag, word),
        };
        // A whole command line in one word, as after `sh -c`.
        if secrets.is_empty() && word.contains(char::is_whitespace) {
            secrets = secrets_in_words(&word.split_whitespace().collect::<Vec<_>>());
        }
        flag = if word.starts_with('-') && pair.is_none() { word } else { "" };
        secrets
    })
}

fn secrets_in_value<'a>(name: &str, value: &'a str) -> Vec<&'a str> {
    let mut found = match value.split_once("://") {
        Some((_, rest)) => secrets_in_url(rest),
        None if names_a_secret(name) || looks_secret(value) => vec![split_scheme(value).1],
        // A mistyped URL still carries its key.
        None if value.contains('?') => secrets_in_url(value),
        None => Vec::new(),
    };
    found.retain(|secret| !is_harmless(secret) || could_be_a_passcode(secret));
    found
}

/// Read by hand, since a URL with variables in it does not parse.
fn secrets_in_url(after_scheme: &str) -> Vec<&str> {
    let (address, query) = after_scheme.split_once('?').unwrap_or((after_scheme, ""));
    let (authority, path) = address.split_once('/').unwrap_or((address, ""));
    let user = authority.rsplit_once('@').map(|(user, _)| user);
    let password = user
        .and_then(|user| Some(user.split_once(':')?.1))
        .or(user.filter(|user| looks_secret(user)));
    let parameters = query.split('&').filter_map(|pair| pair.split_once('='));
    let values = parameters.filter(|(name, value)| names_a_secret(name) || looks_secret(value));
    let segments = path.split('/').filter(|segment| looks_secret(segment));
    password.into_iter().chain(segments).chain(values.map(|(_, value)| value)).collect()
}

fn could_be_a_passcode(text: &str) -> bool {
    text.len() >= 6 && text.bytes().all(|byte| byte.is_ascii_digit())
}

fn is_harmless_text(text: &str) -> bool {
    let is_number =
        text.len() <= 10 && text.chars().all(|c| c.is_ascii_digit() || ".-".contains(c));
    let is_boolean =
        ["true", "false", "yes", "no", "on", "off"].contains(&text.to_ascii_lowercase().as_str());
    let starts_path = ["/", "./", "../", "~/", ".\\"].iter().any(|start| text.starts_with(start))
        || text.get(1..3).is_some_and(|drive| drive == ":\\" || drive == ":/");
    // Base64 can start with a slash too.
    let is_path =
        starts_path && !text.contains(['+', '=']) && !text.split(['/', '\\']).any(looks_secret);
    is_number || is_boolean || is_path
}
