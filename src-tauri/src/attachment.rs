//! Keeps the app attached to a host, its own or another's, and passes what it hears to the page.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Result;
use keyrack_core::VERSION;
use keyrack_core::api::{self, Code, Event, Snapshot};
use keyrack_core::home::Home;
use keyrack_core::host::{Front, IfNoHost, Link};
use keyrack_core::programs;
use serde::Serialize;
use tauri::ipc::{Channel, InvokeResponseBody};
use tauri::{AppHandle, Manager};
use tokio::sync::{Notify, mpsc, watch};

use crate::attention::Attention;
use crate::own_host::OwnHost;

/// Long enough for a newer program that stopped the host to start its own.
const PAUSE: Duration = Duration::from_secs(1);

pub struct Attachment {
    home: Home,
    state: Mutex<State>,
    /// Locked while a host is starting, so that quitting waits for it.
    hosting: tokio::sync::Mutex<Hosting>,
    start_again: Notify,
    /// The window that the app started with has yet to draw itself.
    pub opening: watch::Sender<bool>,
}

/// Kept so that a window that opens later has its first picture at once.
#[derive(Clone, Default, Serialize)]
pub struct Present {
    connection: Connection,
    #[serde(flatten)]
    snapshot: Option<Snapshot>,
}

#[derive(Default)]
struct State {
    link: Option<Link>,
    present: Present,
    page: Option<Channel>,
}

#[derive(Default)]
struct Hosting {
    own: Option<OwnHost>,
    leaving: bool,
}

#[derive(Clone, Default, Serialize)]
#[serde(tag = "is", rename_all = "kebab-case")]
enum Connection {
    #[default]
    Connecting,
    Attached,
    /// Attached to a host that is newer than this program.
    Outdated {
        version: String,
    },
    /// Somebody stopped the app's own host, so it stays stopped until it is wanted.
    Stopped,
    Failed {
        message: String,
    },
}

/// Runs for as long as the app does.
pub async fn keep(app: AppHandle) {
    let attachment = app.state::<Attachment>();
    let mut attention = Attention::new(&app);
    loop {
        let next = match attachment.attach().await {
            Ok(Some((link, events))) => {
                attachment.relay(link, events, &mut attention).await;
                Connection::Connecting
            }
            Ok(None) => Connection::Stopped,
            Err(error) if error.code == Code::HostGone => Connection::Connecting,
            Err(error) => Connection::Failed { message: error.message },
        };
        attachment.state().connect(None, next);
        attention.update(None);
        if tokio::time::timeout(PAUSE, attachment.start_again.notified()).await.is_ok() {
            attachment.hosting.lock().await.own.take_if(|own| !own.is_running());
        }
    }
}

impl Attachment {
    pub fn new(home: Home) -> Self {
        Self {
            home,
            state: Mutex::default(),
            hosting: Default::default(),
            start_again: Notify::new(),
            opening: watch::Sender::new(false),
        }
    }

    pub fn link(&self) -> Result<Link, api::Error> {
        let gone = || api::Error::new(Code::HostGone, "Keyrack's host is not running");
        self.state().link.clone().ok_or_else(gone)
    }

    /// Gives the present state, and sends the page every change from now on.
    pub fn follow(&self, page: Channel) -> Present {
        let mut state = self.state();
        state.page = Some(page);
        state.present.clone()
    }

    pub fn unfollow(&self) {
        self.state().page = None;
    }

    pub fn start_again(&self) {
        self.start_again.notify_one();
    }

    /// Stops the app's own host, and leaves one with no window if a client still needs it.
    pub async fn leave(&self) {
        let needed = self.state().present.snapshot.as_ref().is_some_and(|snapshot| {
            snapshot.clients.iter().any(|client| client.sessions > 0 || client.settings.http)
        });
        let mut hosting = self.hosting.lock().await;
        hosting.leaving = true;
        hosting.own.take_if(|own| !own.is_running());
        let Some(own) = hosting.own.take() else { return };
        let mut outcome = own.stop(&self.home).await;
        if needed {
            outcome = outcome.and_then(|()| programs::start_on_demand(&self.home));
        }
        if let Err(error) = outcome {
            tracing::error!("Cannot hand over the host: {error:#}");
        }
    }

    /// `None` while the app's own host is stopped and no other has started.
    async fn attach(&self) -> Result<Option<(Link, mpsc::Receiver<Event>)>, api::Error> {
        let mut hosting = self.hosting.lock().await;
        if hosting.own.is_none() && !hosting.leaving {
            hosting.own = OwnHost::start(&self.home, self.opening.subscribe()).await?;
        }
        let stopped = hosting.own.as_mut().is_some_and(|own| !own.is_running());
        match Link::open(&self.home, Front::Window, IfNoHost::Fail).await {
            Err(_) if stopped => Ok(None),
            opened => {
                hosting.own.take_if(|_| stopped);
                opened.map(Some)
            }
        }
    }

    async fn relay(
        &self,
        link: Link,
        mut events: mpsc::Receiver<Event>,
        attention: &mut Attention,
    ) {
        let connection = match link.host_version() {
            VERSION => Connection::Attached,
            version => Connection::Outdated { version: version.into() },
        };
        self.state().connect(Some(link), connection);
        while let Some(event) = events.recv().await {
            let mut state = self.state();
            state.tell(&event);
            let snapshot = state.present.snapshot.get_or_insert_default();
            snapshot.apply(&event);
            // One look after a burst of events is enough.
            if events.is_empty() {
                attention.update(Some(snapshot));
            }
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn connect(&mut self, link: Option<Link>, connection: Connection) {
        self.tell(&serde_json::json!({ "type": "connection", "data": connection }));
        (self.link, self.present) = (link, Present { connection, snapshot: None });
    }

    fn tell(&self, message: &impl Serialize) {
        if let Some(page) = &self.page
            && let Ok(json) = serde_json::to_string(message)
        {
            // A page that has gone gets everything again when it comes back.
            let _ = page.send(InvokeResponseBody::Json(json));
        }
    }
}
