//! HTTP clients' sessions, which expire, since most clients never end theirs.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::time::{Instant, sleep_until};

use crate::api::Caller;
use crate::gateway::protocol::unguessable;
use crate::gateway::session::{Session, Sharing};
use crate::gateway::{BridgeOptions, Gateway};

/// For each client. One more replaces the one that has been unused the longest.
const MOST_SESSIONS: usize = 256;

#[derive(Default)]
pub struct Sessions {
    legacy: Mutex<HashMap<String, Arc<Session>>>,
    /// By client.
    stateless: Mutex<HashMap<String, Arc<Session>>>,
}

impl Sessions {
    /// A new legacy session and its id, unless the client has too many, all in use.
    pub fn open(&self, gateway: &Arc<Gateway>, client: &str) -> Option<(String, Arc<Session>)> {
        let mut all = self.legacy.lock();
        all.retain(|_, session| !session.is_closed());
        let own: Vec<_> = all.values().filter(|session| session.client() == client).collect();
        if own.len() >= MOST_SESSIONS {
            let idle = own.iter().filter_map(|session| Some((session.idle_since()?, session)));
            idle.min_by_key(|(since, _)| *since)?.1.close();
        }
        let (id, session) = (unguessable(), open(gateway, client, Sharing::OneClient));
        all.insert(id.clone(), session.clone());
        tokio::spawn(expire(gateway.clone(), id.clone(), session.clone()));
        Some((id, session))
    }

    pub fn find(&self, client: &str, id: &str) -> Option<Arc<Session>> {
        self.legacy.lock().get(id).filter(|it| it.client() == client && !it.is_closed()).cloned()
    }

    pub fn stateless(&self, gateway: &Arc<Gateway>, client: &str) -> Arc<Session> {
        let mut all = self.stateless.lock();
        all.get(client).filter(|session| !session.is_closed()).cloned().unwrap_or_else(|| {
            let session = open(gateway, client, Sharing::Stateless);
            all.insert(client.into(), session.clone());
            session
        })
    }

    pub fn close_unless(&self, is_admitted: impl Fn(&str) -> bool) {
        for sessions in [&self.legacy, &self.stateless] {
            let mut sessions = sessions.lock();
            sessions.extract_if(|_, it| !is_admitted(it.client())).for_each(|(_, it)| it.close());
        }
    }
}

fn open(gateway: &Arc<Gateway>, client: &str, sharing: Sharing) -> Arc<Session> {
    let options = BridgeOptions { client: Some(client.into()), ..BridgeOptions::default() };
    Session::open(gateway, options, &Caller::default(), sharing)
}

async fn expire(gateway: Arc<Gateway>, id: String, session: Arc<Session>) {
    let unused = async {
        loop {
            let timeout = gateway.services.settings.current().preferences.session_timeout;
            let deadline = session.idle_since().unwrap_or_else(Instant::now) + timeout.duration();
            if deadline <= Instant::now() {
                return;
            }
            sleep_until(deadline).await;
        }
    };
    session.until_closed(unused).await;
    session.close();
    gateway.http.sessions.legacy.lock().remove(&id);
}
