//! Rules, and the questions that the gate asks the person.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

commands! {
    ListRules {} -> Vec<RuleView>;
    /// `server` puts the rule in that server's scope; otherwise the caller's folder decides.
    SetRule { rule: String, decision: Decision, server: Option<String> } -> ();
    /// `scope` is as in `RuleView`; without it the caller's folder decides.
    RemoveRule { rule: String, scope: Option<String> } -> ();
    AnswerApproval { id: u64, answer: Answer } -> ();
    /// Keeps allowing a server's changed tools, or goes back to asking about them.
    AnswerReview { server: String, accept: bool } -> ();
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum Decision {
    Allow,
    Ask,
    Deny,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum Answer {
    Once,
    Always,
    Deny,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct RuleView {
    pub rule: String,
    pub decision: Decision,
    /// `user`, `project:<folder>` or `plugin:<name>`.
    pub scope: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Approval {
    pub id: u64,
    pub client: String,
    pub server: String,
    pub account: Option<String>,
    pub project: Option<String>,
    /// The full name, `mcp__<server>__<tool>`.
    pub tool: String,
    pub description: Option<String>,
    /// JSON text, indented, with every digit as sent.
    pub arguments: String,
    /// Set when the tool was allowed before, but it or its account has changed since.
    pub change: Option<ToolChange>,
    pub expires_at: u64,
}

/// A server's allowed tools that are no longer what the person allowed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Review {
    pub server: String,
    pub changes: Vec<ToolChange>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct ToolChange {
    pub tool: String,
    /// A unified diff of the definition, empty if only the account changed.
    pub diff: String,
    /// The account that it was allowed as, if that changed.
    pub former_account: Option<String>,
}
