//! A server's four lists, read within bounds whatever it does with its cursors.

use std::collections::HashSet;

use indexmap::IndexMap;

use super::Failure;
use super::link::Link;
use crate::api::servers::LogSource;
use crate::limits::{MESSAGE_BYTES, TOOLS};
use crate::wire::{self, ErrorCode, Json, Object, error};

const PAGES: usize = 1000;

/// The notices that tools, prompts, and resources or their templates have changed.
pub const LIST_CHANGED: [&str; 3] = [
    "notifications/tools/list_changed",
    "notifications/prompts/list_changed",
    "notifications/resources/list_changed",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ListKind {
    Tools,
    Prompts,
    Resources,
    Templates,
}

impl ListKind {
    pub fn of_method(method: &str) -> Option<Self> {
        let all = [Self::Tools, Self::Prompts, Self::Resources, Self::Templates];
        all.into_iter().find(|kind| kind.method() == method)
    }

    fn method(self) -> &'static str {
        match self {
            Self::Tools => "tools/list",
            Self::Prompts => "prompts/list",
            Self::Resources => "resources/list",
            Self::Templates => "resources/templates/list",
        }
    }

    /// The member of a result that holds the items.
    pub fn field(self) -> &'static str {
        if self == Self::Templates { "resourceTemplates" } else { self.feature() }
    }

    /// The member of an item that tells it from the others.
    pub fn key(self) -> &'static str {
        match self {
            Self::Tools | Self::Prompts => "name",
            Self::Resources => "uri",
            Self::Templates => "uriTemplate",
        }
    }

    /// The capability of a server that has such a list.
    fn feature(self) -> &'static str {
        match self {
            Self::Tools => "tools",
            Self::Prompts => "prompts",
            Self::Resources | Self::Templates => "resources",
        }
    }
}

impl Link {
    pub async fn list(&self, kind: ListKind) -> Result<IndexMap<String, Json>, Failure> {
        let (feature, method) = (kind.feature(), kind.method());
        if self.offers(feature).is_none() {
            return Ok(IndexMap::new());
        }
        let fail =
            |why: String| Failure::call(format!("Cannot list the server's {feature}: {why}"));
        let (mut items, mut cursors, mut size) = (IndexMap::new(), HashSet::new(), 0);
        let mut params = Object::default();
        loop {
            let page = match self.ask(method, params.clone(), self.timeouts.own).await? {
                Ok(page) => page,
                Err(error)
                    if cursors.is_empty()
                        && error::code(&error) == Some(ErrorCode::METHOD_NOT_FOUND) =>
                {
                    break;
                }
                Err(error) => return Err(fail(error::reason(&error))),
            };
            for item in page.get(kind.field()).and_then(|items| items.items()).unwrap_or_default() {
                if let Some(name) = item.get(kind.key()).and_then(|name| name.read::<String>()) {
                    items.entry(name).or_insert(item);
                }
            }
            size += page.bytes().len();
            if size > MESSAGE_BYTES {
                return Err(fail(wire::too_large(size)));
            }
            if kind == ListKind::Tools && items.len() > TOOLS {
                return Err(fail(format!("there are more than the limit of {TOOLS} tools")));
            }
            // An empty string is a real cursor.
            let cursor = page.get("nextCursor").filter(|cursor| !cursor.is_null());
            let Some(cursor) = cursor.filter(|cursor| cursors.insert(cursor.clone())) else {
                break;
            };
            if cursors.len() == PAGES {
                let note = format!(
                    "Only the first {PAGES} pages of {method} were read, which is the limit"
                );
                self.target.log.push(LogSource::Keyrack, &note);
                break;
            }
            params.set("cursor", cursor);
        }
        if kind == ListKind::Tools {
            self.channel().transport.adopt_tools(&mut items);
        }
        Ok(items)
    }
}
