//! A child process that reads and writes one message a line.

use std::io::{self, ErrorKind};
use std::process::ExitStatus;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use futures::FutureExt;
use futures::future::FusedFuture;
use tokio::io::AsyncWriteExt;
use tokio::process::{ChildStderr, ChildStdin, ChildStdout};
use tokio::sync::mpsc;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;

use super::{QUEUE, Setback, Transport, encode};
use crate::api::servers::LogSource;
use crate::process::{Launched, Pipes, Tree};
use crate::services::Services;
use crate::upstream::exchange::Exchange;
use crate::upstream::{Failure, FailureKind, ServerLog, Target};
use crate::wire::{Frame, Line, LineReader};

/// How long the pipes of an ended process are still read. Its children may keep them open.
const LAST_WORDS: Duration = Duration::from_millis(200);
const STDERR_LINE_BYTES: usize = 64 * 1024;
const STDERR_LINES_SHOWN: usize = 20;
const CAUSE_BYTES: usize = 200;

pub struct Stdio {
    process: Arc<Process>,
    queue: mpsc::Sender<Vec<u8>>,
    ended: CancellationToken,
    _supervisor: AbortOnDropHandle<()>,
}

struct Process {
    exchange: Arc<Exchange>,
    /// The program and its folder, as lines of a message.
    whereabouts: String,
    /// The log's last line from before this process.
    log_start: u64,
    is_established: AtomicBool,
}

impl Stdio {
    pub async fn open(
        services: &Services,
        target: &Target,
        exchange: Arc<Exchange>,
    ) -> Result<Self, Failure> {
        let launched = services.launcher.launch(&target.entry, &target.folder).await;
        let Launched { tree, pipes, program, folder } =
            launched.map_err(|error| Failure::broken(format!("{error:#}")))?;
        let process = Arc::new(Process {
            whereabouts: format!("\nProgram: {}\nFolder: {}", program.display(), folder.display()),
            log_start: target.log.lines().last().map_or(0, |line| line.number),
            is_established: AtomicBool::new(false),
            exchange,
        });
        let (queue, queued) = mpsc::channel(QUEUE);
        let ended = CancellationToken::new();
        let on_end = ended.clone().drop_guard();
        let supervisor = process.clone().supervise(tree, pipes, queued).map(|()| drop(on_end));
        Ok(Self {
            process,
            queue,
            ended,
            _supervisor: AbortOnDropHandle::new(tokio::spawn(supervisor)),
        })
    }
}

#[async_trait]
impl Transport for Stdio {
    async fn send(&self, frame: &Frame) -> Result<(), Setback> {
        let Ok(place) = self.queue.reserve().await else {
            return Err(self.process.exchange.closed().await.into());
        };
        let mut line = encode(frame);
        line.push(b'\n');
        place.send(line);
        Ok(())
    }

    async fn established(&self) {
        self.process.is_established.store(true, Ordering::Relaxed);
    }

    async fn finish(&self) {
        self.ended.cancelled().await;
    }

    fn details(&self) -> String {
        self.process.details()
    }
}

impl Process {
    async fn supervise(
        self: Arc<Self>,
        mut tree: Tree,
        pipes: Pipes,
        queued: mpsc::Receiver<Vec<u8>>,
    ) {
        let Pipes { mut stdin, stdout, stderr } = pipes;
        let exchange = &self.exchange;
        // Tasks of their own, so that a call's reply does not wake the rest.
        let mut output =
            AbortOnDropHandle::new(tokio::spawn(read_output(stdout, exchange.clone()))).fuse();
        let mut errors =
            AbortOnDropHandle::new(tokio::spawn(read_errors(stderr, exchange.log.clone())));
        let symptom = tokio::select! {
            _ = exchange.closed() => None,
            _ = tree.exited() => Some("ended"),
            _ = write(&mut stdin, queued) => Some("closed its input"),
            _ = &mut output => Some("closed its output"),
        };
        if let Some(symptom) = symptom {
            // A closed pipe is usually the first sign of an exit, whose status says more.
            let status = timeout(Duration::from_secs(1), tree.exited()).await;
            let last_words = async {
                let _ = (&mut errors).await;
                if !output.is_terminated() {
                    let _ = (&mut output).await;
                }
            };
            let _ = timeout(LAST_WORDS, last_words).await;
            let status = status.ok().and_then(Result::ok);
            let what = status.map_or(symptom.into(), describe);
            // What a server said before it was killed, or before it left in peace, is no cause.
            let has_failed = status.and_then(|status| status.code()).is_some_and(|code| code != 0);
            let cause = cause(&self.stderr()).filter(|_| has_failed).unwrap_or_default();
            let phase =
                if self.is_established.load(Ordering::Relaxed) { "" } else { " while starting" };
            let message = format!("The server {what}{phase}{cause}{}", self.details());
            exchange.close(Failure::new(FailureKind::Exited, exchange.log.redact(&message)));
        }
        tree.end(stdin).await;
    }

    fn stderr(&self) -> Vec<String> {
        let mut lines = self.exchange.log.lines();
        lines.retain(|line| line.number > self.log_start && line.source == LogSource::Stderr);
        lines.into_iter().map(|line| line.text).collect()
    }

    fn details(&self) -> String {
        let all = self.stderr();
        let mut details = self.whereabouts.clone();
        details.extend(damaged_cache(&all));
        if !all.is_empty() {
            details += "\nIts last output:\n";
            details += &all[all.len().saturating_sub(STDERR_LINES_SHOWN)..].join("\n");
        }
        details
    }
}

async fn write(stdin: &mut ChildStdin, mut queued: mpsc::Receiver<Vec<u8>>) -> io::Result<()> {
    while let Some(mut lines) = queued.recv().await {
        // One write for all that waits, as long as joining them is cheap.
        while lines.len() < 16 * 1024
            && let Ok(line) = queued.try_recv()
        {
            lines.extend(line);
        }
        stdin.write_all(&lines).await?;
        stdin.flush().await?;
    }
    Ok(())
}

async fn read_output(stdout: ChildStdout, exchange: Arc<Exchange>) {
    let mut lines = LineReader::new(stdout);
    loop {
        match lines.next().await {
            Ok(Some(line)) => exchange.receive(line, None).await,
            Ok(None) => return,
            Err(error) => {
                let message = format!("The server's output cannot be read: {error}");
                return exchange.close(Failure::new(FailureKind::Exited, message));
            }
        }
        tokio::task::consume_budget().await;
    }
}

async fn read_errors(stderr: ChildStderr, log: Arc<ServerLog>) {
    let mut lines = LineReader::with_limit(stderr, STDERR_LINE_BYTES);
    loop {
        match lines.next().await {
            Ok(Some(Line::Text(line))) => {
                log.push(LogSource::Stderr, &String::from_utf8_lossy(&line))
            }
            // None of it is shown, since a cut could fall inside a secret.
            Ok(Some(Line::TooLong { size, .. })) => {
                log.push(
                    LogSource::Keyrack,
                    &format!("A line of {size} bytes on stderr was left out"),
                );
            }
            Err(error) if error.kind() == ErrorKind::InvalidData => {}
            Ok(None) | Err(_) => return,
        }
        // One read may hold thousands of lines, and a flood must not hold up other servers.
        tokio::task::consume_budget().await;
    }
}

fn describe(status: ExitStatus) -> String {
    match status.code() {
        Some(code) => format!("exited with status {code}"),
        None => format!("was killed ({status})"),
    }
}

/// The line most likely to say why: a runtime's `Error: …` above its stack trace, or else the last.
fn cause(stderr: &[String]) -> Option<String> {
    let mut recent = stderr.iter().rev().take(STDERR_LINES_SHOWN);
    let line = recent.find(|line| line.contains("Error: ")).or(stderr.last())?.trim();
    Some(format!(": {}", &line[..line.floor_char_boundary(CAUSE_BYTES)]))
}

/// An interrupted download leaves `npx` a folder that fails in the same way each time.
fn damaged_cache(stderr: &[String]) -> Option<String> {
    let signs = ["ENOTEMPTY", "ENOENT", "MODULE_NOT_FOUND"];
    let mentions = |text: &str| stderr.iter().any(|line| line.contains(text));
    (mentions("_npx") && signs.into_iter().any(mentions)).then(|| {
        "\nThe npx cache may be damaged. Delete the server's folder under _npx, and reconnect"
            .into()
    })
}
