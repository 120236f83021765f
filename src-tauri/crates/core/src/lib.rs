//! Everything Keyrack does, with no window and no terminal. `docs/architecture.md` is the map.

pub mod api;
pub mod auth;
pub mod board;
pub mod clients;
pub mod config;
mod diff;
pub mod doctor;
pub mod files;
pub mod gate;
pub mod gateway;
pub mod handlers;
pub mod home;
pub mod host;
pub mod limits;
pub mod manager;
pub mod net;
pub mod process;
pub mod registry;
pub mod services;
pub mod store;
pub mod upstream;
pub mod wire;

pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Property tests try the same cases on every run. `PROPTEST_CASES` makes one a fuzzer.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    let rng_seed = proptest::test_runner::RngSeed::Fixed(7);
    proptest::test_runner::Config { rng_seed, failure_persistence: None, ..Default::default() }
}
