//! Questions for the person at the terminal. Without a terminal nothing asks.

use std::io::{self, IsTerminal};

use anyhow::{Result, anyhow};
use inquire::ui::RenderConfig;
use inquire::{Confirm, InquireError, MultiSelect, Password, PasswordDisplayMode, Select, Text};

use crate::output::{colour_allowed, inert};

pub fn possible() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

/// Makes the prompts follow the same rule on colour as all other output.
pub fn set_style() {
    let style =
        if colour_allowed() { RenderConfig::default_colored() } else { RenderConfig::empty() };
    inquire::set_global_render_config(style);
}

pub fn confirm(question: &str, default: bool) -> Result<bool> {
    answered(Confirm::new(&inert(question)).with_default(default).prompt())
}

/// Fails unless the person says yes.
pub fn proceed(question: &str, default: bool) -> Result<()> {
    if confirm(question, default)? { Ok(()) } else { Err(cancelled()) }
}

/// The person starts with `initial` to edit.
pub fn text(question: &str, initial: &str) -> Result<String> {
    let (question, initial) = (inert(question), inert(initial));
    Ok(answered(Text::new(&question).with_initial_value(&initial).prompt())?.trim().into())
}

pub fn secret(question: &str) -> Result<String> {
    let question = inert(question);
    let prompt = Password::new(&question).with_display_mode(PasswordDisplayMode::Masked);
    answered(prompt.without_confirmation().prompt())
}

/// The first choice is the one that Enter alone takes.
pub fn choose<T: Clone>(question: &str, choices: &[(&str, T)]) -> Result<T> {
    let labels = choices.iter().map(|(label, _)| inert(label)).collect();
    let question = inert(question);
    let prompt = Select::new(&question, labels).with_help_message("↑↓ to move, Enter to choose");
    Ok(choices[answered(prompt.raw_prompt())?.index].1.clone())
}

/// Returns the items that the person leaves ticked.
pub fn tick<T: Copy>(
    question: &str,
    items: Vec<T>,
    label: impl Fn(&T) -> String,
) -> Result<Vec<T>> {
    let labels = items.iter().map(|item| inert(&label(item))).collect();
    let prompt = MultiSelect::new(question, labels)
        .with_all_selected_by_default()
        .with_page_size(15)
        .with_formatter(&|ticked| ticked.len().to_string())
        .with_help_message("Space to tick, → all, ← none, Enter to go on");
    Ok(answered(prompt.raw_prompt())?.iter().map(|ticked| items[ticked.index]).collect())
}

fn answered<T>(answer: Result<T, InquireError>) -> Result<T> {
    answer.map_err(|error| match error {
        InquireError::OperationCanceled | InquireError::OperationInterrupted => cancelled(),
        error => error.into(),
    })
}

pub fn cancelled() -> anyhow::Error {
    anyhow!("Cancelled")
}
