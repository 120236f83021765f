//! What the person must learn while the window is closed or behind others.

use keyrack_core::api::Snapshot;
use tauri::AppHandle;
use tauri_plugin_notification::NotificationExt;
use tokio::sync::watch;

use crate::tray::{self, Summary};
use crate::window;

pub struct Attention {
    app: AppHandle,
    tray: watch::Sender<Summary>,
    /// The approvals and questions that have been announced, while they wait.
    announced: Vec<(Kind, u64)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Approval,
    Question,
}

impl Attention {
    pub fn new(app: &AppHandle) -> Self {
        Self { app: app.clone(), tray: tray::follow(app), announced: Vec::new() }
    }

    /// Never waits for the main thread. There is no snapshot while there is no host.
    pub fn update(&mut self, snapshot: Option<&Snapshot>) {
        let summary = Summary::of(snapshot);
        self.tray.send_if_modified(|shown| std::mem::replace(shown, summary) != *shown);

        let waiting = snapshot.map(waiting).unwrap_or_default();
        if let Some((_, text)) = waiting.iter().find(|(key, _)| !self.announced.contains(key)) {
            let (app, text) = (self.app.clone(), text.clone());
            tauri::async_runtime::spawn_blocking(move || announce(&app, &text));
        }
        self.announced = waiting.into_iter().map(|(key, _)| key).collect();
    }
}

fn waiting(snapshot: &Snapshot) -> Vec<((Kind, u64), String)> {
    let approvals = snapshot.approvals.iter().map(|approval| {
        let text = format!("{} wants to run {}", approval.client, approval.tool);
        ((Kind::Approval, approval.id), text)
    });
    let questions = snapshot.questions.iter().map(|question| {
        ((Kind::Question, question.id), format!("{} has a question", question.server))
    });
    approvals.chain(questions).collect()
}

fn announce(app: &AppHandle, text: &str) {
    if window::is_focused(app) {
        return;
    }
    // There may be no tray and no notifications, so the window itself has to be there.
    window::ask_for_attention(app);
    // In the title, which unlike the body is never read as markup.
    let notification = app.notification().builder().title(text).body("Answer in Keyrack.");
    if let Err(error) = notification.show() {
        tracing::warn!("Cannot show a notification: {error}");
    }
}
