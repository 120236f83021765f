//! Checks of the set-up.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

commands! {
    RunDoctor {} -> DoctorReport;
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct DoctorReport {
    pub checks: Vec<Check>,
    /// The same as text to share, with secrets removed.
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Check {
    pub subject: String,
    pub health: Health,
    pub finding: String,
    pub fix: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum Health {
    Ok,
    Warning,
    Failed,
}
