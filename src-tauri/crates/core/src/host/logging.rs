//! The host's own log.

use anyhow::Result;
use tracing::Level;
use tracing_appender::rolling::{RollingFileAppender, Rotation};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use crate::files;
use crate::home::Home;

const DAYS_KEPT: usize = 7;

/// Sends `tracing` to rotating files in the logs folder. Libraries are left out, since they log
/// URLs and messages that may hold secrets.
pub fn start_logging(home: &Home) -> Result<()> {
    files::create_private_folder(&home.data)?;
    files::create_private_folder(&home.logs())?;
    let files = RollingFileAppender::builder()
        .rotation(Rotation::DAILY)
        .filename_prefix("keyrack")
        .filename_suffix("log")
        .max_log_files(DAYS_KEPT)
        .build(home.logs())?;
    let ours = Targets::new().with_target("keyrack", Level::INFO);
    tracing_subscriber::fmt()
        .with_writer(files)
        .log_internal_errors(false)
        .finish()
        .with(ours)
        .try_init()?;
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        tracing::error!("{panic}");
        report(panic);
    }));
    Ok(())
}
