//! Questions for the person at the terminal. Without a terminal nothing asks.

use std::io::{self, IsTerminal};

use anyhow::{Result, anyhow};
use inquire::{Confirm, InquireError, Password, PasswordDisplayMode, Select};

use crate::output::inert;

pub fn possible() -> bool {
    io::stdin().is_terminal() && io::stderr().is_terminal()
}

pub fn confirm(question: &str, default: bool) -> Result<bool> {
    answered(Confirm::new(&inert(question)).with_default(default).prompt())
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

pub fn answered<T>(answer: Result<T, InquireError>) -> Result<T> {
    answer.map_err(|error| match error {
        InquireError::OperationCanceled | InquireError::OperationInterrupted => cancelled(),
        error => error.into(),
    })
}

pub fn cancelled() -> anyhow::Error {
    anyhow!("Cancelled")
}
