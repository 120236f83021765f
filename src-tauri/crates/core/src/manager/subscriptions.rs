//! The resources that clients follow. They are the server's, so that they outlast its instances.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use parking_lot::Mutex;

use super::Server;
use super::instance::Key;

/// How many subscribers each resource has, by the instance that serves them.
#[derive(Default)]
pub struct Subscribers(Mutex<HashMap<Key, BTreeMap<String, usize>>>);

/// Keeps a resource's updates coming, across reconnects and edits, until dropped.
pub struct Subscription {
    server: Arc<Server>,
    key: Key,
    uri: String,
}

impl Subscribers {
    pub fn has(&self, key: &Key) -> bool {
        self.0.lock().contains_key(key)
    }

    pub fn uris(&self, key: &Key) -> Vec<String> {
        self.0.lock().get(key).into_iter().flat_map(BTreeMap::keys).cloned().collect()
    }

    /// Returns whether that was the resource's last subscriber.
    fn remove(&self, key: &Key, uri: &str) -> bool {
        let mut all = self.0.lock();
        let Some(counts) = all.get_mut(key) else { return false };
        counts.entry(uri.into()).and_modify(|count| *count -= 1);
        let was_last = counts.extract_if(.., |_, count| *count == 0).count() > 0;
        all.retain(|_, counts| !counts.is_empty());
        was_last
    }
}

impl Subscription {
    pub(super) fn new(server: &Arc<Server>, key: &Key, uri: &str) -> Self {
        let mut all = server.subscribers.0.lock();
        *all.entry(key.clone()).or_default().entry(uri.into()).or_default() += 1;
        Self { server: server.clone(), key: key.clone(), uri: uri.into() }
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let (server, key) = (self.server.clone(), self.key.clone());
        if server.subscribers.remove(&key, &self.uri)
            && let Some(connection) = server.running(&key).and_then(|it| it.live_connection())
        {
            tokio::spawn(async move {
                connection.session.set_subscriptions(server.subscribers.uris(&key)).await
            });
        }
    }
}
