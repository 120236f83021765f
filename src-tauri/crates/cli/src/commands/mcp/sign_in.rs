//! Follows a sign-in from the terminal: opens the link, takes a pasted redirect, and waits.

use std::io;

use anyhow::{Result, bail};
use keyrack_core::api::accounts::{
    CancelSignIn, ConfirmIdentity, PasteRedirect, PinIssuer, SignIn, SignInMode, SignInStage,
    SignInView,
};
use keyrack_core::api::servers::ServerView;
use keyrack_core::host::Front;
use ratatui::style::Stylize;
use tokio::sync::mpsc;

use super::manage;
use crate::session::Session;
use crate::{browser, describe, output, prompt};

pub const HELP: &str = "\
The link opens in $BROWSER if that is set, and is always printed too. Ctrl-C cancels, and keeps
the former account.

Over SSH, add --no-browser and open the link on any machine. The page that it ends on will not
load: paste that page's address into the terminal.";

/// Returns the server once it has started with the outcome.
pub async fn and_settle(
    session: &Session,
    server: &ServerView,
    mode: SignInMode,
    no_browser: bool,
) -> Result<ServerView> {
    let attempt = Attempt { session, server, mode, no_browser, typed: None };
    let cancel = || session.send(CancelSignIn { server: server.id.clone() });
    let mut signed_in = false;
    let work = async {
        attempt.run().await?;
        signed_in = true;
        manage::settle(session, server).await
    };
    let outcome = tokio::select! {
        biased;
        _ = tokio::signal::ctrl_c() => Err(prompt::cancelled()),
        outcome = work => outcome,
    };
    if !signed_in {
        // What went wrong matters more than a failure to tidy up after it.
        let _ = cancel().await;
    }
    outcome
}

struct Attempt<'a> {
    session: &'a Session,
    server: &'a ServerView,
    mode: SignInMode,
    no_browser: bool,
    /// Lines from standard input, which is left alone until one is wanted.
    typed: Option<mpsc::Receiver<String>>,
}

impl Attempt<'_> {
    async fn run(mut self) -> Result<()> {
        let id = || self.server.id.clone();
        if !self.begin().await? {
            return Ok(());
        }
        // Following only from here keeps an earlier attempt's outcome out of sight.
        let mut host = self.session.follow(Front::Follower).await?;
        let mut last = None;
        loop {
            let Some(view) = host.snapshot.sign_ins.iter().find(|view| view.server == id()) else {
                bail!("The sign-in was ended elsewhere");
            };
            let now = Some((view.stage.clone(), view.url.clone()));
            if last != now {
                last = now;
                if self.enter(view).await? {
                    return self.session.send(CancelSignIn { server: id() }).await;
                }
            }
            // A script's input is read only if it asked for the way without a browser.
            let takes_paste =
                view.stage == SignInStage::Waiting && (prompt::possible() || self.no_browser);
            tokio::select! {
                event = host.next() => drop(event?),
                Some(url) = self.read_line(), if takes_paste => self.paste(url).await,
            }
        }
    }

    /// Returns whether there is a sign-in to follow.
    async fn begin(&self) -> Result<bool> {
        let begun = self.session.send(SignIn { server: self.server.id.clone(), mode: self.mode });
        Ok(output::waiting(&format!("Contacting {}", self.server.name), begun).await?.is_some())
    }

    /// Does what a new stage calls for. Returns whether the sign-in is done.
    async fn enter(&mut self, view: &SignInView) -> Result<bool> {
        let (name, server) = (&self.server.name, view.server.clone());
        match &view.stage {
            SignInStage::Preparing => {}
            SignInStage::Waiting => self.invite(view),
            SignInStage::OtherIdentity { expected, got } => {
                let change = format!("You signed in as {got}, but {name} was {expected}.");
                self.agree(&change, &format!("Use {got} from now on?")).await?;
                self.session.send(ConfirmIdentity { server }).await?;
            }
            SignInStage::IssuerMismatch { named, found } => {
                let mismatch =
                    format!("{name} names the provider {named}, which says it is {found}.");
                self.agree(&mismatch, &format!("Accept {found} for {name}?")).await?;
                self.session.send(PinIssuer { server }).await?;
                self.begin().await?;
            }
            SignInStage::NeedsClient { message, redirect_uri } => bail!(
                "{message}\nRedirect URI: {redirect_uri}\nThen install {name} again with \
                 --replace and --client-id, and --client-secret if you were given one."
            ),
            SignInStage::Failed { message } => {
                bail!("{message}\n`keyrack mcp trace {name}` shows each step.")
            }
            SignInStage::Done { account, same_account, notice } => {
                if *same_account && self.mode == SignInMode::Reset {
                    output::warning(&describe::same_account(account));
                }
                notice.iter().for_each(|notice| output::warning(notice));
                return Ok(true);
            }
        }
        Ok(false)
    }

    fn invite(&self, view: &SignInView) {
        let Some(url) = &view.url else { return };
        output::note(describe::invitation(&self.server.name, view));
        output::note(format!("\n{url}\n\n"));
        if !self.no_browser
            && let Err(error) = browser::open(url)
        {
            output::warning(&format!("{error:#}. Open the link yourself."));
        }
        if prompt::possible() || self.no_browser {
            output::note("If the last page does not load, paste its address here.".dim());
        }
        output::note("Waiting for the sign-in. Ctrl-C cancels.".dim());
    }

    async fn paste(&self, url: String) {
        let paste = PasteRedirect { server: self.server.id.clone(), url: url.trim().into() };
        if !paste.url.is_empty()
            && let Err(error) = self.session.send(paste).await
        {
            output::warning(&error.to_string());
        }
    }

    /// Fails unless the person says yes.
    async fn agree(&mut self, situation: &str, question: &str) -> Result<()> {
        if !prompt::possible() {
            bail!("{situation} Nothing changed. Sign in from a terminal or the app to accept that");
        }
        output::warning(situation);
        output::note(format!("{question} (y/N)"));
        let answer = self.read_line().await.unwrap_or_default().trim().to_lowercase();
        if answer != "y" && answer != "yes" {
            bail!("Nothing changed");
        }
        Ok(())
    }

    async fn read_line(&mut self) -> Option<String> {
        let typed = self.typed.get_or_insert_with(|| {
            let (sender, typed) = mpsc::channel(1);
            std::thread::spawn(move || {
                let mut lines = io::stdin().lines().map_while(Result::ok);
                lines.try_for_each(|line| sender.blocking_send(line))
            });
            typed
        });
        typed.recv().await
    }
}
