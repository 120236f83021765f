//! How a command, named in a line of JSON, reaches its handler.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use futures::future::BoxFuture;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use ts_rs::TS;

pub trait Command: Serialize + DeserializeOwned + Send + 'static {
    const NAME: &'static str;
    type Reply: Serialize + DeserializeOwned;
}

pub trait Handles<C: Command>: Send + Sync + 'static {
    fn handle(
        self: &Arc<Self>,
        caller: &Caller,
        command: C,
    ) -> impl Future<Output = anyhow::Result<C::Reply>> + Send;
}

/// Where a command line or a bridge is working. The window works nowhere.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Caller {
    pub folder: Option<PathBuf>,
    /// A project's servers see these values for the variables that they name.
    pub variables: Arc<HashMap<String, String>>,
}

#[derive(Clone, Debug, Serialize, Deserialize, TS, thiserror::Error)]
#[error("{message}")]
#[ts(rename = "ApiError")]
pub struct Error {
    pub code: Code,
    pub message: String,
}

/// A code exists only where some front end branches on it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum Code {
    Failed,
    /// What the person typed makes no sense.
    Usage,
    /// The server cannot be switched on before `SetApiKey`.
    NeedsKey,
    /// No rule covers the call, and the caller offered to ask the person itself.
    NeedsApproval,
    /// The connection to the host ended.
    HostGone,
}

impl Error {
    pub fn new(code: Code, message: impl Into<String>) -> Self {
        Self { code, message: message.into() }
    }
}

impl From<anyhow::Error> for Error {
    fn from(error: anyhow::Error) -> Self {
        let code = error.downcast_ref::<Self>().map_or(Code::Failed, |coded| coded.code);
        Self::new(code, format!("{error:#}"))
    }
}

type Reply<'a> = BoxFuture<'a, anyhow::Result<Box<RawValue>>>;
type Route<H> = for<'a> fn(&'a Arc<H>, &'a Caller, &'a RawValue) -> Reply<'a>;

pub struct Routes<H>(HashMap<&'static str, Route<H>>);

impl<H> Default for Routes<H> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<H> Routes<H> {
    pub fn add<C: Command>(&mut self)
    where
        H: Handles<C>,
    {
        self.0.insert(C::NAME, |handler, caller, params| {
            Box::pin(async move {
                let command = serde_json::from_str::<C>(params.get())?;
                Ok(to_raw_value(&handler.handle(caller, command).await?)?)
            })
        });
    }

    pub async fn run(
        &self,
        handler: &Arc<H>,
        caller: &Caller,
        name: &str,
        params: &RawValue,
    ) -> Result<Box<RawValue>, Error> {
        let unknown =
            || Error::new(Code::Usage, format!("The running Keyrack has no command {name}"));
        let route = self.0.get(name).ok_or_else(unknown)?;
        Ok(route(handler, caller, params).await?)
    }
}
