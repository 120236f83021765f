//! `keyrack mcp install` with no arguments: asks for a server, one step at a time.

use anyhow::{Result, bail, ensure};
use keyrack_core::api::Code;
use keyrack_core::api::servers::{CheckServer, ParseServers, ServerDraft};
use keyrack_core::config::entry::Transport;
use keyrack_core::config::mask;

use crate::session::{Session, has_code};
use crate::{describe, output, prompt};

const TRANSPORTS: [(&str, Transport); 4] = [
    ("stdio  a program on this machine", Transport::Stdio),
    ("http   a remote server", Transport::Http),
    ("ws     a remote server over WebSocket", Transport::Ws),
    ("sse    a remote server of the older kind", Transport::Sse),
];

pub async fn ask(session: &Session) -> Result<ServerDraft> {
    let name = until_right("Name:", async |typed| name(session, typed).await).await?;
    let transport = prompt::choose("Transport:", &TRANSPORTS)?;
    let question = if transport.is_remote() { "URL:" } else { "Command:" };
    let read = async |typed: &str| target(session, &name, transport, typed).await;
    let mut draft = until_right(question, read).await?;
    add_pairs(session, &mut draft).await?;

    output::note("\n");
    output::note(describe::fields([
        ("Name", name.into()),
        ("Type", describe::word(&transport).into()),
        ("Target", mask::target(&draft.entry).into()),
        ("Environment", describe::list(draft.entry.env.keys()).into()),
        ("Headers", describe::list(draft.entry.headers.keys()).into()),
    ]));
    output::note("\n");
    prompt::proceed("Install it?", true)?;
    Ok(draft)
}

/// Asks again, with the last answer to edit, for as long as `read` finds fault with it.
async fn until_right<T>(question: &str, read: impl AsyncFn(&str) -> Result<T>) -> Result<T> {
    let mut typed = String::new();
    loop {
        typed = prompt::text(question, &typed)?;
        match read(&typed).await {
            Ok(answer) => return Ok(answer),
            Err(error) if has_code(&error, Code::HostGone) => return Err(error),
            Err(problem) => output::error(&problem.to_string()),
        }
    }
}

async fn name(session: &Session, typed: &str) -> Result<String> {
    ensure!(!typed.is_empty(), "Give it a short name, such as github");
    let draft = ServerDraft { name: typed.into(), ..ServerDraft::default() };
    Ok(check(session, draft, &["name"]).await?.name)
}

async fn target(
    session: &Session,
    name: &str,
    transport: Transport,
    typed: &str,
) -> Result<ServerDraft> {
    let mut draft = ServerDraft::default();
    if transport.is_remote() {
        draft.entry.url = typed.into();
    } else {
        match session.send(ParseServers { text: typed.into() }).await?.pop() {
            Some(parsed) if !parsed.entry.transport.is_remote() => draft = parsed,
            _ => bail!("That is not a command line. For a URL, start again and choose http"),
        }
    }
    (draft.name, draft.entry.transport) = (name.into(), transport);
    check(session, draft, &["url", "command", "args"]).await
}

async fn add_pairs(session: &Session, draft: &mut ServerDraft) -> Result<()> {
    let is_remote = draft.entry.transport.is_remote();
    let (kind, separator) = if is_remote { ("Header", ':') } else { ("Environment variable", '=') };
    while let Some((key, value)) = pair(kind, separator)? {
        let mut longer = draft.clone();
        let pairs = if is_remote { &mut longer.entry.headers } else { &mut longer.entry.env };
        pairs.insert(key, value);
        match check(session, longer, &["env", "headers"]).await {
            Ok(longer) => *draft = longer,
            Err(problem) => output::error(&problem.to_string()),
        }
    }
    Ok(())
}

async fn check(session: &Session, draft: ServerDraft, fields: &[&str]) -> Result<ServerDraft> {
    let problems = session.send(CheckServer { draft: draft.clone(), editing: None }).await?;
    for problem in problems.iter().filter(|problem| fields.contains(&problem.field.as_str())) {
        ensure!(problem.warning, "{}", problem.message);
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
