//! The clients that people already use, and their config files.
//!
//! `known` describes each client, `import` reads their servers, and `connect` points them at
//! Keyrack through the text edits in `edit`.

mod connect;
mod edit;
mod import;
mod known;
mod machine;
mod syntax;
mod yaml;

pub use connect::{backup, connect, disconnect, find};
pub use import::{import, preview};
