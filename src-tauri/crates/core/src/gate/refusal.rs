//! Why a call is refused. A model reads these, so none names a way to lift it.

use std::time::Duration;

use super::waiting::{LIMIT, LIMIT_EACH};

#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error("Keyrack's settings cannot be read, so its rules are unknown")]
    SettingsUnread,
    #[error("Keyrack is stopping")]
    Stopping,
    #[error("It is not among this client's tools")]
    Hidden,
    #[error("The rule {0} denies it")]
    Rule(String),
    #[error("The person denied it")]
    Denied,
    #[error("It needs the person's approval, and there was nobody to ask")]
    NobodyToAsk,
    #[error("It needs the person's approval, and no answer came in {0:?}")]
    NoAnswer(Duration),
    #[error(
        "Too many calls are waiting for approval: the limit is {} for a client and {} in all",
        LIMIT_EACH,
        LIMIT
    )]
    TooManyWaiting,
    #[error("The server's account changed while the call waited")]
    AccountChanged,
    #[error("The tool, its server or its account changed while the call waited")]
    Changed,
}

impl Refusal {
    /// As the person reads it, beside the tool's name.
    pub fn for_the_record(&self) -> String {
        match self {
            Self::Denied => "You denied it".into(),
            Self::NobodyToAsk => "It needed approval, and there was nowhere to ask you".into(),
            Self::NoAnswer(_) => "It needed approval, and no answer came".into(),
            _ => self.to_string(),
        }
    }
}
