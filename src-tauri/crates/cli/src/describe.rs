//! The host's state in words, the same for the commands and the panel.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use keyrack_core::api::accounts::{SignInMode, SignInView};
use keyrack_core::api::permissions::Decision;
use keyrack_core::api::servers::{LogLine, LogSource, ScopeKind, ServerDetail, ServerView, Status};
use ratatui::style::Stylize;
use ratatui::text::{Line, Span, Text};
use serde::Serialize;

/// Amber is for what waits on the person, and red for failure.
pub fn status(status: Status) -> Span<'static> {
    match status {
        Status::Off => "off".dim(),
        Status::Idle => "idle".into(),
        Status::Starting => "starting".cyan(),
        Status::Connected => "connected".green(),
        Status::Reconnecting => "reconnecting".cyan(),
        Status::NeedsSignIn => "needs sign-in".yellow(),
        Status::NeedsTrust => "needs trust".yellow(),
        Status::Locked => "locked".yellow(),
        Status::Failed => "failed".red(),
    }
}

pub fn decision(decision: Decision) -> Span<'static> {
    match decision {
        Decision::Allow => "allow".green(),
        Decision::Ask => "ask".into(),
        Decision::Deny => "deny".red(),
    }
}

/// Nothing for the user's own servers, which are the usual case.
pub fn origin(server: &ServerView) -> Option<String> {
    let source = server.source.as_deref().unwrap_or_default();
    (server.scope != ScopeKind::User).then(|| format!("{} {source}", word(&server.scope)))
}

/// Of the environment and headers only the names show, as a file may hold their values in clear.
pub fn detail(detail: &ServerDetail) -> Text<'static> {
    let ServerDetail { server, entry, about, .. } = detail;
    let optional = |value: Option<String>| Text::from(value.unwrap_or_default());
    let names = |names: Vec<&String>| {
        Text::from(names.into_iter().map(String::as_str).collect::<Vec<_>>().join(", "))
    };
    let offers = [
        count(server.tools, "tool"),
        count(detail.resources.len(), "resource"),
        count(detail.prompts.len(), "prompt"),
    ];
    let about = about.as_ref();
    fields([
        ("Name", server.name.clone().bold().into()),
        ("Status", status(server.status).into()),
        ("Problem", optional(server.error.clone())),
        ("Account", optional(server.account.clone())),
        ("Type", word(&server.transport).into()),
        ("Target", server.target.clone().into()),
        ("Environment", names(entry.env.keys().collect())),
        ("Headers", names(entry.headers.keys().collect())),
        ("From", optional(origin(server))),
        ("File", detail.file.display().to_string().into()),
        ("Server", optional(about.map(|about| format!("{} {}", about.name, about.version)))),
        ("Protocol", optional(about.map(|about| about.protocol.clone()))),
        ("Offers", optional(about.map(|_| offers.join(", ")))),
        ("Instructions", optional(about.and_then(|about| about.instructions.clone()))),
    ])
}

/// What to tell a person before they follow a sign-in link.
pub fn invitation(name: &str, sign_in: &SignInView) -> String {
    let mut text = String::new();
    if let (SignInMode::Reset, Some(former)) = (sign_in.mode, &sign_in.former) {
        text += &format!("If the provider offers no choice, sign out of {former} there first.\n");
        if !sign_in.unaffected.is_empty() {
            text += &format!("Staying on {former}: {}.\n", sign_in.unaffected.join(", "));
        }
    }
    text + &format!("Sign in to {name} at this link:")
}

pub fn same_account(account: &str) -> String {
    format!("That is {account} again. To switch, sign out of it in the browser and try once more.")
}

pub fn log_line(line: &LogLine) -> Text<'static> {
    let source = format!("{:<7} ", word(&line.source));
    let source = if line.source == LogSource::Keyrack { source.cyan() } else { source.dim() };
    let at = format!("{} ", time(line.at, "%H:%M:%S")).dim();
    let shown = |text: &str| Line::from(vec![at.clone(), source.clone(), text.to_owned().into()]);
    line.text.lines().map(shown).collect()
}

/// Labelled values in two columns. Those that are empty are left out.
pub fn fields<'a>(fields: impl IntoIterator<Item = (&'a str, Text<'static>)>) -> Text<'static> {
    let fields: Vec<_> = fields.into_iter().filter(|(_, value)| value.width() > 0).collect();
    let width = fields.iter().map(|(label, _)| label.len()).max().unwrap_or(0);
    let mut text = Text::default();
    for (mut label, value) in fields {
        for mut line in value {
            line.spans.insert(0, format!("{:<width$}  ", std::mem::take(&mut label)).dim());
            text.push_line(line);
        }
    }
    text
}

/// The word by which JSON and the config files know a value, such as a transport.
pub fn word(value: &impl Serialize) -> String {
    serde_json::to_string(value).unwrap_or_default().trim_matches('"').into()
}

pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

pub fn first_line(text: &str) -> &str {
    text.trim_start().lines().next().unwrap_or_default()
}

/// Milliseconds since the epoch, in local time.
pub fn time(at: u64, format: &str) -> String {
    let moment = Timestamp::from_millisecond(at as i64).unwrap_or_default();
    moment.to_zoned_datetime(TimeZone::system()).strftime(format).to_string()
}
