//! The commands that change one server.

use anyhow::{Result, bail};
use keyrack_core::api::Code;
use keyrack_core::api::accounts::{CancelSignIn, LogOut, SignInMode};
use keyrack_core::api::servers::{
    AwaitServer, Reconnect, RemoveServer, ScopeKind, ServerView, SetApiKey, ShowServer, Status,
    SwitchServer,
};

use super::{WithSignIn, sign_in};
use crate::session::{Session, has_code};
use crate::{describe, output, prompt, usage};

pub async fn uninstall(session: &Session, server: String) -> Result<()> {
    let file = session.send(ShowServer { server: server.clone() }).await?.file;
    let server = session.send(RemoveServer { server }).await?;
    let done = format!("Uninstalled MCP server {} from {}", server.name, file.display());
    // The reply is the server as it was.
    let gone = ServerView {
        enabled: false,
        status: Status::Off,
        tools: 0,
        account: None,
        account_id: None,
        error: None,
        retry_at: None,
        ..server
    };
    session.report(&gone, done)
}

pub async fn enable(session: &Session, request: WithSignIn) -> Result<()> {
    let name = request.name;
    let switch_on = async || session.send(SwitchServer { server: name.clone(), on: true }).await;
    let server = match switch_on().await {
        Err(error) if has_code(&error, Code::NeedsKey) => {
            if !prompt::possible() {
                bail!("{error}\nGive it with `keyrack mcp set-key {name}`, then enable it again.");
            }
            store_key(session, &find(session, name.clone()).await?).await?;
            switch_on().await?
        }
        outcome => outcome?,
    };
    session.report(&server, format!("Switched on {}", server.name))?;
    see_it_start(session, &server, request.no_browser).await
}

pub async fn disable(session: &Session, server: String) -> Result<()> {
    let server = session.send(SwitchServer { server, on: false }).await?;
    session.report(&server, format!("Switched off {}", server.name))
}

pub async fn reconnect(session: &Session, server: String) -> Result<()> {
    let server = session.send(Reconnect { server }).await?;
    let server = settle(session, &server).await?;
    session.report(&server, outcome(&server)?)
}

pub async fn login(session: &Session, request: WithSignIn, mode: SignInMode) -> Result<()> {
    let server = find(session, request.name).await?;
    if server.api_key.is_some() {
        if !prompt::possible() {
            let name = &server.name;
            bail!("{name} uses an API key. Replace it with `keyrack mcp set-key {name}`");
        }
        return set_key(session, server.id).await;
    }
    let server = sign_in::and_settle(session, &server, mode, request.no_browser).await?;
    session.report(&server, outcome(&server)?)
}

pub async fn logout(session: &Session, server: String) -> Result<()> {
    // In the middle of a switch, the server shows no account until that is put back.
    session.send(CancelSignIn { server: server.clone() }).await?;
    let had_account = find(session, server.clone()).await?.account.is_some();
    session.send(LogOut { server: server.clone() }).await?;
    let server = find(session, server).await?;
    let done = match had_account {
        true => format!("Signed {} out", server.name),
        false => format!("{} was not signed in", server.name),
    };
    session.report(&server, done)
}

pub async fn set_key(session: &Session, server: String) -> Result<()> {
    store_key(session, &find(session, server.clone()).await?).await?;
    let server = find(session, server).await?;
    session.report(&server, format!("Stored the API key of {}", server.name))
}

/// Signs a person in to a server that they just added or switched on, and tells them how it
/// fares. A script is kept waiting for neither.
pub async fn see_it_start(session: &Session, server: &ServerView, no_browser: bool) -> Result<()> {
    if !prompt::possible() || !server.enabled {
        return Ok(());
    }
    let server = if server.transport.is_remote() {
        sign_in::and_settle(session, server, SignInMode::IfNeeded, no_browser).await?
    } else {
        settle(session, server).await?
    };
    match outcome(&server) {
        Ok(working) => output::note(working),
        Err(trouble) => output::warning(&trouble.to_string()),
    }
    Ok(())
}

pub async fn find(session: &Session, server: String) -> Result<ServerView> {
    Ok(session.send(ShowServer { server }).await?.server)
}

pub async fn settle(session: &Session, server: &ServerView) -> Result<ServerView> {
    let settled = session.send(AwaitServer { server: server.id.clone() });
    output::waiting(&format!("Starting {}", server.name), settled).await
}

/// How a server is, in a sentence. It is an error unless the server can be called.
pub fn outcome(server: &ServerView) -> Result<String> {
    let name = &server.name;
    let account = server.account.as_ref().map(|label| format!(" as {label}")).unwrap_or_default();
    let tools = describe::count(server.tools, "tool");
    match (server.status, &server.error) {
        (Status::Connected, _) => Ok(format!("{name} is connected{account}, with {tools}")),
        (Status::Idle, _) => Ok(format!("{name} is ready{account}, and starts on its first call")),
        (Status::Off, _) => bail!("{name} is off. Switch it on with `keyrack mcp enable {name}`"),
        (Status::NeedsSignIn, _) => bail!("{name} needs a sign-in: `keyrack mcp login {name}`"),
        (Status::NeedsTrust, _) if server.scope == ScopeKind::Plugin => {
            bail!("{name} has changed, and needs your trust again: `keyrack plugin add DIR`")
        }
        (Status::NeedsTrust, _) => bail!("{name} needs your trust: `keyrack project trust`"),
        (_, Some(error)) => bail!("{name} is not connected: {error}"),
        (status, None) => bail!("{name} is {}", describe::status(status)),
    }
}

async fn store_key(session: &Session, server: &ServerView) -> Result<()> {
    let Some(key) = &server.api_key else { bail!("{} takes no API key", server.name) };
    let value = if prompt::possible() {
        prompt::secret(&format!("API key for {} ({}):", server.name, key.name))?
    } else {
        std::io::read_to_string(std::io::stdin())?
    };
    let value = value.trim_start_matches('\u{feff}').trim();
    if value.is_empty() {
        return Err(usage("No key was given, so nothing changed"));
    }
    session.send(SetApiKey { server: server.id.clone(), value: value.into() }).await
}
