//! `keyrack mcp install` with no arguments: asks for a server, one step at a time.

use anyhow::{Result, bail};
use keyrack_core::api::servers::{CheckServer, ParseServers, ServerDraft};
use keyrack_core::config::entry::Transport;
use keyrack_core::config::mask;

use crate::session::Session;
use crate::{describe, output, prompt};

const TRANSPORTS: [(&str, Transport); 4] = [
    ("stdio  a program on this machine", Transport::Stdio),
    ("http   a remote server", Transport::Http),
    ("ws     a remote server over WebSocket", Transport::Ws),
    ("sse    a remote server of the older kind", Transport::Sse),
];

pub async fn ask(session: &Session) -> Result<ServerDraft> {
    let name = until_right(async |typed| name(session, typed).await).await?;
    let transport = prompt::choose("Transport:", &TRANSPORTS)?;
    let mut draft =
        until_right(async |typed| target(session, &name, transport, typed).await).await?;

    let entry = &mut draft.entry;
    let (kind, separator, pairs) = match transport {
        Transport::Stdio => ("Environment variable", '=', &mut entry.env),
        _ => ("Header", ':', &mut entry.headers),
    };
    while let Some((key, value)) = pair(kind, separator)? {
        pairs.insert(key, value);
    }

    output::note("\n");
    output::note(describe::fields([
        ("Name", name.into()),
        ("Type", describe::word(&transport).into()),
        ("Target", mask::target(entry).into()),
        ("Environment", describe::list(entry.env.keys()).into()),
        ("Headers", describe::list(entry.headers.keys()).into()),
    ]));
    output::note("\n");
    prompt::proceed("Install it?", true)?;
    Ok(draft)
}

/// Asks again, with the last answer to edit, for as long as `step` says what is wrong with it.
async fn until_right<T>(step: impl AsyncFn(&mut String) -> Result<Result<T>>) -> Result<T> {
    let mut typed = String::new();
    loop {
        match step(&mut typed).await? {
            Ok(answer) => return Ok(answer),
            Err(problem) => output::error(&problem.to_string()),
        }
    }
}

async fn name(session: &Session, typed: &mut String) -> Result<Result<String>> {
    *typed = prompt::text("Name:", typed)?;
    if typed.is_empty() {
        return Ok(Err(anyhow::anyhow!("Give it a short name, such as github")));
    }
    let draft = ServerDraft { name: typed.clone(), ..ServerDraft::default() };
    Ok(check(session, draft, |field| field == "name").await.map(|draft| draft.name))
}

async fn target(
    session: &Session,
    name: &str,
    transport: Transport,
    typed: &mut String,
) -> Result<Result<ServerDraft>> {
    *typed = prompt::text(if transport.is_remote() { "URL:" } else { "Command:" }, typed)?;
    let read = async {
        let mut draft = ServerDraft::default();
        if transport.is_remote() {
            draft.entry.url = typed.clone();
        } else {
            match session.send(ParseServers { text: typed.clone() }).await?.pop() {
                Some(parsed) if !parsed.entry.transport.is_remote() => draft = parsed,
                _ => bail!("That is not a command line. For a URL, start again and choose http"),
            }
        }
        (draft.name, draft.entry.transport) = (name.into(), transport);
        check(session, draft, |field| field != "name").await
    };
    Ok(read.await)
}

async fn check(
    session: &Session,
    draft: ServerDraft,
    concerns: impl Fn(&str) -> bool,
) -> Result<ServerDraft> {
    let problems = session.send(CheckServer { draft: draft.clone(), editing: None }).await?;
    for problem in problems.iter().filter(|problem| concerns(&problem.field)) {
        if !problem.warning {
            bail!("{}", problem.message);
        }
        output::warning(&problem.message);
    }
    Ok(draft)
}

/// The value is asked for apart and unseen, unless it was typed along with the name.
fn pair(kind: &str, separator: char) -> Result<Option<(String, String)>> {
    let typed = prompt::text(&format!("{kind} name (Enter if no more):"), "")?;
    Ok(match typed.split_once(separator) {
        Some((key, value)) => Some((key.trim().into(), value.trim().into())),
        None if typed.is_empty() => None,
        None => Some((typed.clone(), prompt::secret(&format!("Value of {typed}:"))?)),
    })
}
