//! Which key does what. `dialogs` has the hints that say so.

use crossterm::event::{Event, KeyCode, KeyEvent, KeyModifiers};
use keyrack_core::api::accounts::{SignInMode, SignInStage, SignInView};
use keyrack_core::api::calls::{Question, QuestionAction};
use keyrack_core::api::permissions::{Answer, AnswerApproval};
use ratatui::text::Text;

use super::input::Purpose;
use super::state::{Focus, Panel, Tab};

const PAGE: isize = 10;

pub fn handle(panel: &mut Panel, event: Event) {
    match event {
        Event::Key(key) if key.is_press() => press(panel, key),
        Event::Paste(text) => paste(panel, &text),
        _ => {}
    }
}

fn press(panel: &mut Panel, key: KeyEvent) {
    panel.notice = Text::default();
    let control = key.modifiers == KeyModifiers::CONTROL;
    match (panel.focus(), key.code) {
        (_, KeyCode::Char('c')) if control => panel.closing = true,
        (Focus::Input(_), _) => in_input(panel, key),
        _ if control => {}
        (_, KeyCode::PageDown) => scroll(panel, PAGE),
        (_, KeyCode::PageUp) => scroll(panel, -PAGE),
        (Focus::Approval(approval), code) => in_approval(panel, approval.id, code),
        (Focus::Question(question), code) => in_question(panel, question.clone(), code),
        (Focus::SignIn(sign_in), code) => in_sign_in(panel, &sign_in.clone(), code),
        (Focus::List, code) => in_list(panel, code),
    }
}

fn paste(panel: &mut Panel, text: &str) {
    let line = text.trim().replace(['\r', '\n'], " ").replace(" \\ ", " ");
    if let Focus::SignIn(sign_in) = panel.focus() {
        panel.ask(Purpose::Redirect { server: sign_in.server.clone() });
    }
    if let Some(input) = &mut panel.input {
        input.insert(&line);
    }
}

fn in_list(panel: &mut Panel, key: KeyCode) {
    let mut show = |tab| {
        panel.tab = if panel.tab == tab { Tab::Details } else { tab };
        panel.scroll = 0;
    };
    match key {
        KeyCode::Char('t') => show(Tab::Tools),
        KeyCode::Char('l') => show(Tab::Logs),
        KeyCode::Esc if panel.tab != Tab::Details => panel.tab = Tab::Details,
        KeyCode::Esc | KeyCode::Char('q') => panel.closing = true,
        KeyCode::Down | KeyCode::Tab | KeyCode::Char('j') => panel.step(1),
        KeyCode::Up | KeyCode::BackTab | KeyCode::Char('k') => panel.step(-1),
        KeyCode::Char('i') => panel.ask(Purpose::Install),
        KeyCode::Char('z') => panel.undo(),
        _ => {
            let Some(server) = panel.server().cloned() else { return };
            match key {
                KeyCode::Char(' ') => panel.switch(&server, !server.enabled),
                KeyCode::Enter | KeyCode::Char('r') => panel.reconnect(&server),
                KeyCode::Char('s') => panel.authenticate(server, SignInMode::Login),
                KeyCode::Char('a') => panel.authenticate(server, SignInMode::Reset),
                KeyCode::Char('x' | 'u') => panel.uninstall(&server),
                _ => {}
            }
        }
    }
}

fn in_input(panel: &mut Panel, key: KeyEvent) {
    let Some(mut input) = panel.input.take() else { return };
    match key.code {
        KeyCode::Esc => {}
        KeyCode::Enter => panel.submit(input),
        _ => {
            input.edit(key);
            panel.input = Some(input);
        }
    }
}

/// Digits do nothing elsewhere, so a key meant for the list cannot allow a call that just came.
fn in_approval(panel: &mut Panel, id: u64, key: KeyCode) {
    let answer = match key {
        KeyCode::Char('1') => Answer::Once,
        KeyCode::Char('2') => Answer::Always,
        KeyCode::Char('3') | KeyCode::Esc => Answer::Deny,
        KeyCode::Down | KeyCode::Char('j') => return scroll(panel, 1),
        KeyCode::Up | KeyCode::Char('k') => return scroll(panel, -1),
        _ => return,
    };
    panel.send(AnswerApproval { id, answer }, |_, ()| {});
}

fn in_question(panel: &mut Panel, question: Question, key: KeyCode) {
    match key {
        KeyCode::Char('y') => panel.accept(question),
        KeyCode::Char('n') => panel.answer(question.id, QuestionAction::Decline, None),
        KeyCode::Esc => panel.answer(question.id, QuestionAction::Cancel, None),
        _ => {}
    }
}

fn in_sign_in(panel: &mut Panel, sign_in: &SignInView, key: KeyCode) {
    let saved = sign_in.saved.len();
    match (key, &sign_in.stage) {
        (KeyCode::Esc, _) => panel.end_sign_in(),
        (KeyCode::Down | KeyCode::Char('j'), _) if saved > 0 => {
            panel.saved_account = Some(panel.saved_account.map_or(0, |row| (row + 1) % saved));
        }
        (KeyCode::Up | KeyCode::Char('k'), _) if saved > 0 => {
            panel.saved_account = Some((panel.saved_account.unwrap_or(0) + saved - 1) % saved);
        }
        (KeyCode::Enter, _) => panel.use_saved_account(sign_in),
        (KeyCode::Char('o'), SignInStage::Waiting) => panel.open(sign_in.url.as_deref()),
        (KeyCode::Char('p'), SignInStage::Waiting) => {
            panel.ask(Purpose::Redirect { server: sign_in.server.clone() });
        }
        (KeyCode::Char('y'), _) => panel.agree(sign_in),
        (KeyCode::Char('r'), SignInStage::Failed { .. } | SignInStage::NeedsClient { .. }) => {
            panel.begin_sign_in(&sign_in.server, sign_in.mode);
        }
        _ => {}
    }
}

fn scroll(panel: &mut Panel, down: isize) {
    let from_bottom = panel.tab == Tab::Logs && matches!(panel.focus(), Focus::List);
    panel.scroll = panel.scroll.saturating_add_signed(if from_bottom { -down } else { down });
}
