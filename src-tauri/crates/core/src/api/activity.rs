//! The record of calls and refusals.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

commands! {
    /// Newest first.
    ListActivity { filter: ActivityFilter, before: Option<u64>, limit: u32 } -> Vec<ActivityRow>;
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, TS)]
#[serde(default, rename_all = "camelCase")]
pub struct ActivityFilter {
    /// Matches part of the client, tool or account.
    pub text: Option<String>,
    pub client: Option<String>,
    pub server: Option<String>,
    pub outcome: Option<Outcome>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ActivityRow {
    pub id: u64,
    pub at: u64,
    pub client: String,
    pub server: String,
    /// The full name.
    pub tool: String,
    pub account: Option<String>,
    /// Why it was let through or refused, in words.
    pub decision: String,
    pub outcome: Outcome,
    pub milliseconds: f64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Ok,
    Error,
    Refused,
    Cancelled,
}
