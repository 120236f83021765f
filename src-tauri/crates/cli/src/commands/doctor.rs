//! `keyrack doctor`. The checks are the core's, and the same as the window's.

use anyhow::Result;
use keyrack_core::api::doctor::{Health, RunDoctor};
use ratatui::style::Stylize;
use ratatui::text::{Line, Text};

use crate::session::Session;
use crate::{Shown, output};

pub async fn run(session: &Session) -> Result<()> {
    let report = output::waiting("Checking", session.send(RunDoctor {})).await?;
    session.report(&report, report.text.lines().map(coloured).collect::<Text>())?;
    let failed = report.checks.iter().any(|check| check.health == Health::Failed);
    if failed { Err(Shown.into()) } else { Ok(()) }
}

fn coloured(line: &str) -> Line<'_> {
    let (mark, rest) = line.split_at(line.find(' ').unwrap_or(0));
    let mark = match mark {
        "ok" => mark.green(),
        "warning" => mark.yellow(),
        "failed" => mark.red(),
        _ => mark.into(),
    };
    Line::from(vec![mark, rest.into()])
}
