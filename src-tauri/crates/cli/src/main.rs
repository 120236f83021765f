//! `keyrack`: the command line, the terminal panel and the stdio bridge.

mod bridge;
mod browser;
mod commands;
mod describe;
mod form;
mod output;
mod panel;
mod prompt;
mod session;

use std::process::ExitCode;

use keyrack_core::api::{self, Code};

/// A failure that the command has already shown in its own way.
#[derive(Debug)]
struct Shown;

fn main() -> ExitCode {
    let Err(error) = commands::Cli::from_arguments().run() else {
        return ExitCode::SUCCESS;
    };
    if error.is::<Shown>() {
        return ExitCode::FAILURE;
    }
    let error = api::Error::from(error);
    output::error(&error.message);
    ExitCode::from(if error.code == Code::Usage { 2 } else { 1 })
}

/// An error that exits with the code for wrong usage.
fn usage(message: impl Into<String>) -> anyhow::Error {
    api::Error::new(Code::Usage, message).into()
}

impl std::fmt::Display for Shown {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("The command failed")
    }
}

impl std::error::Error for Shown {}
