//! Walks a list's pages, within bounds, whatever the server does with its cursors.

use std::collections::HashSet;

use indexmap::IndexMap;
use rmcp::model::ErrorCode;

use super::session::Link;
use super::{Failure, ListKind, has_code, reason};
use crate::api::servers::LogSource;
use crate::limits::{MESSAGE_BYTES, TOOLS};
use crate::wire::{self, Json, Object};

const PAGES: usize = 1000;

impl Link {
    pub async fn list(&self, kind: ListKind) -> Result<Vec<Json>, Failure> {
        let (feature, method, field, key) = match kind {
            ListKind::Tools => ("tools", "tools/list", "tools", "name"),
            ListKind::Prompts => ("prompts", "prompts/list", "prompts", "name"),
            ListKind::Resources => ("resources", "resources/list", "resources", "uri"),
            ListKind::Templates => {
                ("resources", "resources/templates/list", "resourceTemplates", "uriTemplate")
            }
        };
        if self.offers(feature).is_none() {
            return Ok(Vec::new());
        }
        let fail =
            |why: String| Failure::call(format!("Cannot list the server's {feature}: {why}"));
        let (mut items, mut cursors, mut size) = (IndexMap::new(), HashSet::new(), 0);
        let mut params = Object::default();
        loop {
            let page = match self.ask(method, params.clone(), self.timeouts.own).await? {
                Ok(page) => page,
                Err(error)
                    if cursors.is_empty() && has_code(&error, ErrorCode::METHOD_NOT_FOUND) =>
                {
                    break;
                }
                Err(error) => return Err(fail(reason(&error))),
            };
            for item in page.get(field).and_then(|items| items.items()).unwrap_or_default() {
                if let Some(name) = item.get(key).and_then(|name| name.read::<String>()) {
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
        Ok(items.into_values().collect())
    }
}
