//! The clients that people already use, and their config files.
//!
//! `known` describes each client, `import` reads their servers, and `connect` points them at
//! Keyrack through the text edits in `edit`.

mod bridge;
mod connect;
mod edit;
mod import;
mod known;
mod machine;
mod syntax;
mod yaml;

pub use bridge::{bridge_path, refresh_bridge};
pub use connect::{backup, connect, disconnect, find};
pub use import::{import, preview};
