//! The grammar of `keyrack mcp install [NAME] [TRANSPORT] [flags] [--] TARGET…`.

use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::de::DeserializeOwned;

use super::is_url;
use crate::api::general::Seconds;
use crate::api::servers::ServerDraft;
use crate::api::{Code, Error};
use crate::config::command_line;
use crate::config::entry::Transport;

/// Flags that people put after the command, meaning them for Keyrack.
const OFTEN_MISPLACED: [&str; 3] = ["--env", "--header", "--scope"];

pub struct Install {
    pub draft: ServerDraft,
    pub replace: bool,
}

/// Reads the words after `keyrack mcp install`, flags included, in every form that it takes.
/// `--scope project` sets `project` to `folder`.
pub fn from_words(words: &[String], folder: &Path) -> Result<Install> {
    let mut reader = Reader {
        folder,
        draft: ServerDraft::default(),
        replace: false,
        transport: None,
        target: Vec::new(),
    };
    let install = reader.read(words).and_then(|()| reader.finish());
    install.map_err(|error| Error::new(Code::Usage, format!("{error:#}")).into())
}

struct Reader<'a> {
    folder: &'a Path,
    draft: ServerDraft,
    replace: bool,
    transport: Option<Transport>,
    target: Vec<String>,
}

impl Reader<'_> {
    fn read(&mut self, mut words: &[String]) -> Result<()> {
        let mut may_be_name = true;
        if let Some(command) = before_trailing_stdio(words) {
            (words, self.transport, may_be_name) = (command, Some(Transport::Stdio), false);
        }
        let mut words = words.iter();
        while let Some(word) = words.next() {
            let rest = words.as_slice();
            if self.target.first().is_some_and(|first| self.is_command(first)) {
                self.argument(word)?;
            } else if word == "--" {
                self.target.extend(words.by_ref().cloned());
            } else if word.starts_with('-') {
                let (flag, value) = word
                    .split_once('=')
                    .map_or((word.as_str(), None), |(flag, value)| (flag, Some(value)));
                self.flag(flag, || value.or_else(|| words.next().map(String::as_str)))?;
            } else if self.transport.is_none() && named_transport(word).is_some() {
                self.transport = named_transport(word);
                // The target comes next, unless `--` marks where it starts.
                may_be_name &= rest.iter().any(|word| word == "--");
            } else if may_be_name && reads_as_name(word, rest.first()) {
                (self.draft.name, may_be_name) = (word.clone(), false);
            } else {
                self.target.push(word.clone());
            }
        }
        Ok(())
    }

    fn is_command(&self, first: &str) -> bool {
        self.transport.map_or(!is_url(first), |transport| !transport.is_remote())
    }

    fn argument(&mut self, word: &str) -> Result<()> {
        ensure!(
            command_line::runs_containers(&self.target[0]) || !OFTEN_MISPLACED.contains(&word),
            "{word} comes after the command, so it could be Keyrack's or the server's. \
             Put it before the command, or put -- before the command to pass it on"
        );
        match word {
            "--replace" => self.replace = true,
            _ => self.target.push(word.into()),
        }
        Ok(())
    }

    fn flag<'w>(&mut self, flag: &str, mut next: impl FnMut() -> Option<&'w str>) -> Result<()> {
        let mut value =
            || next().map(String::from).with_context(|| format!("{flag} needs a value"));
        let entry = &mut self.draft.entry;
        let oauth = &mut entry.oauth;
        match flag {
            "--replace" => self.replace = true,
            "--disabled" => entry.disabled = true,
            "--inherit-env" => entry.inherit_env = true,
            "-t" | "--transport" => {
                self.transport = Some(
                    Transport::from_word(&value()?)
                        .context("A transport is stdio, http, sse or ws")?,
                );
            }
            "-s" | "--scope" => match value()?.as_str() {
                "project" => self.draft.project = Some(self.folder.into()),
                "user" => self.draft.project = None,
                _ => bail!("--scope takes user or project"),
            },
            "-e" | "--env" => {
                entry.env.extend([pair(&value()?, &['=', ':']).context("--env takes NAME=VALUE")?])
            }
            "-H" | "--header" => {
                let (name, value) =
                    pair(&value()?, &[':', '=']).context("--header takes 'Name: value'")?;
                entry.headers.insert(name, value.trim().into());
            }
            "--plain" => self.draft.plain.push(value()?),
            "--cwd" => entry.cwd = Some(value()?),
            "--protocol" => entry.protocol = Some(value()?),
            "--share" => {
                entry.share = choice(value()?).context("--share takes all, project or client")?
            }
            "--start" => {
                entry.start = choice(value()?).context("--start takes launch or on-demand")?
            }
            "--timeout" => {
                entry.timeout =
                    Some(Seconds(value()?.parse().ok().context("--timeout takes seconds")?))
            }
            "--client-id" => oauth.client_id = Some(value()?),
            "--client-secret" => oauth.client_secret = Some(value()?),
            "--private-key" => oauth.private_key = Some(value()?),
            "--issuer" => oauth.issuer = Some(value()?),
            "--client-metadata-url" => oauth.client_metadata_url = Some(value()?),
            "--token-auth-method" => oauth.token_auth_method = Some(value()?),
            "--grant" => oauth.grant = Some(value()?),
            "--oauth-scope" => oauth.scopes.extend(value()?.split_whitespace().map(String::from)),
            "--oauth-param" => oauth
                .params
                .extend([pair(&value()?, &['=']).context("--oauth-param takes NAME=VALUE")?]),
            "--redirect-host" => oauth.redirect_host = Some(value()?),
            "--redirect-path" => oauth.redirect_path = Some(value()?),
            "--redirect-port" => {
                oauth.redirect_port =
                    Some(value()?.parse().ok().context("--redirect-port takes a port number")?)
            }
            "--resource" => oauth.resource = Some(value()?),
            _ => bail!(
                "There is no flag {flag}. To pass it to the server, put -- before the command"
            ),
        }
        Ok(())
    }

    fn finish(mut self) -> Result<Install> {
        let missing = || {
            anyhow!(
                "Give the server's command or URL, as in: keyrack mcp install NAME -- npx -y PACKAGE"
            )
        };
        let (first, rest) = self.target.split_first().ok_or_else(missing)?;
        let is_command = self.is_command(first);
        let entry = &mut self.draft.entry;
        if !is_command {
            ensure!(rest.is_empty(), "A remote server takes one URL and nothing after it");
            entry.transport = self.transport.unwrap_or(Transport::for_url(first));
            entry.url.clone_from(first);
        } else {
            entry.command.clone_from(first);
            entry.args = rest.to_vec();
        }
        Ok(Install { draft: self.draft, replace: self.replace })
    }
}

/// The command in the form `npx -y PACKAGE stdio`, where the last word is not the server's.
fn before_trailing_stdio(words: &[String]) -> Option<&[String]> {
    let (last, command) = words.split_last()?;
    let (first, before) = (command.first()?, command.last()?);
    let is_command = !first.starts_with('-') && (command.len() > 1 || looks_like_target(first));
    let is_other_form =
        command.iter().any(|word| word == "--" || Transport::from_word(word).is_some());
    let is_flags_value = before.starts_with('-');
    (last == "stdio" && is_command && !is_other_form && !is_flags_value).then_some(command)
}

/// A word such as `docker` is a name only if the next one shows that the target is still to come.
fn reads_as_name(word: &str, next: Option<&String>) -> bool {
    !looks_like_target(word) || next.is_some_and(|it| it == "--" || named_transport(it).is_some())
}

/// `local` and `remote` are types in some files, but here they are likelier to be names.
fn named_transport(word: &str) -> Option<Transport> {
    Transport::from_word(word).filter(|_| !matches!(word, "local" | "remote"))
}

fn looks_like_target(word: &str) -> bool {
    is_url(word)
        || word.starts_with(['/', '.', '~'])
        || word.contains('\\')
        || command_line::is_launcher(word)
}

/// Splits at the first of the separators that has a name before it.
fn pair(text: &str, separators: &[char]) -> Option<(String, String)> {
    let is_name = |name: &str| !name.is_empty() && !name.contains(separators);
    let (name, value) =
        separators.iter().find_map(|&at| text.split_once(at).filter(|(name, _)| is_name(name)))?;
    Some((name.trim().into(), value.into()))
}

fn choice<T: DeserializeOwned>(word: String) -> Option<T> {
    serde_json::from_value(word.to_ascii_lowercase().into()).ok()
}
