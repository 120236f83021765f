//! Times whole command lines, which Node starts too slowly to time well.

use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use serde::Deserialize;

use crate::timing::Timing;

/// The steps run in turn, so that one can undo what another did.
#[derive(Deserialize)]
pub struct Script {
    program: String,
    steps: Vec<Step>,
    rounds: usize,
}

#[derive(Deserialize)]
struct Step {
    args: Vec<String>,
    /// Text that it must print, on either stream.
    prints: String,
}

impl Script {
    pub fn run(&self) -> Result<Vec<Timing>> {
        let mut times = vec![Vec::new(); self.steps.len()];
        let start = Instant::now();
        for _ in 0..self.rounds {
            for (Step { args, prints }, times) in self.steps.iter().zip(&mut times) {
                let start = Instant::now();
                let output = command(&self.program, args).output()?;
                times.push(start.elapsed());
                let printed = String::from_utf8([output.stdout, output.stderr].concat())?;
                ensure!(
                    output.status.success() && printed.contains(prints),
                    "{args:?} should print {prints:?}, and gave {}: {printed:.1000}",
                    output.status
                );
            }
        }
        Ok(times.into_iter().map(|times| Timing::of(times, start.elapsed())).collect())
    }
}

#[expect(clippy::disallowed_methods, reason = "the benchmark does not use the core")]
pub fn command(program: &str, args: &[String]) -> Command {
    let mut command = Command::new(program);
    command.args(args);
    command
}
