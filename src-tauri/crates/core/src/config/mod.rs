//! The files that people may edit by hand, and what is in them.

pub mod entry;
pub mod id;
pub mod install;
pub mod jsonc;
pub mod mask;
pub mod settings;
