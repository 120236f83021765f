//! Signing in, and the accounts that come of it. An `account` field takes an id or a label.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

commands! {
    /// Starts a sign-in, or joins the one under way. The front end opens the reply's `url`.
    /// Replies with nothing when `if-needed` finds that no sign-in is needed.
    SignIn { server: String, mode: SignInMode } -> Option<SignInView>;
    /// Replies once the sign-in no longer waits for the browser. Fails if it is cancelled.
    AwaitSignIn { server: String } -> SignInView;
    /// Finishes a sign-in from the address that the browser was sent to.
    PasteRedirect { server: String, url: String } -> ();
    /// Accepts that a renewal came back as somebody else. Only this server switches to them.
    ConfirmIdentity { server: String } -> ();
    /// Accepts, for this server, the issuer that its provider's metadata names. `SignIn` follows.
    PinIssuer { server: String } -> ();
    /// Ends a sign-in and puts the former account back, or dismisses a finished one.
    CancelSignIn { server: String } -> ();
    LogOut { server: String } -> ();
    /// Each step of the server's last sign-in, with secrets removed.
    ReadSignInTrace { server: String } -> Vec<TraceStep>;
    ListAccounts {} -> Vec<AccountView>;
    UseAccount { server: String, account: String } -> ();
    RenameAccount { account: String, label: String } -> ();
    SignOut { account: String } -> ();
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum SignInMode {
    /// After adding or switching on a server: waits to see whether it asks for a sign-in.
    IfNeeded,
    /// Signs in, or renews the server's account.
    Login,
    /// Reset Auth: switches this server alone to another account.
    Reset,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct SignInView {
    pub server: String,
    pub mode: SignInMode,
    pub url: Option<String>,
    pub stage: SignInStage,
    /// The label of the account that Cancel puts back.
    pub former: Option<String>,
    /// Other servers on the former account, which a switch leaves alone.
    pub unaffected: Vec<String>,
    /// Saved accounts that this server could use with no browser.
    pub saved: Vec<AccountView>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(tag = "is", rename_all = "kebab-case", rename_all_fields = "camelCase")]
pub enum SignInStage {
    Preparing,
    Waiting,
    /// Nothing changes before `ConfirmIdentity`.
    OtherIdentity {
        expected: String,
        got: String,
    },
    Done {
        account: String,
        same_account: bool,
        notice: Option<String>,
    },
    /// The provider wants a client made by hand, with this redirect URI.
    NeedsClient {
        message: String,
        redirect_uri: String,
    },
    /// `PinIssuer` accepts this pair.
    IssuerMismatch {
        named: String,
        found: String,
    },
    Failed {
        message: String,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct AccountView {
    pub id: String,
    pub label: String,
    pub issuer: String,
    pub resource: String,
    /// The ids of the servers that use it.
    pub servers: Vec<String>,
    pub scopes: Vec<String>,
    /// When the access token expires, in milliseconds since the epoch.
    pub expires_at: Option<u64>,
    /// Whether it has a refresh token, and so outlives `expiresAt`.
    pub renews: bool,
    /// The provider refused it.
    pub needs_sign_in: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct TraceStep {
    pub step: String,
    pub url: Option<String>,
    pub ok: bool,
    pub outcome: String,
    pub explanation: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum SecretStorage {
    /// The keychain has not been asked yet.
    #[default]
    Unknown,
    Keychain,
    /// No keychain exists, so the file is only owner-only.
    File,
    /// The keychain used before cannot be reached.
    Locked,
}
