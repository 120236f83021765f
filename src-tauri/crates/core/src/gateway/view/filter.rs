//! The tools that a client's settings leave out.

use std::collections::HashSet;

use crate::api::clients::ClientSettings;
use crate::config::id::ServerId;

#[derive(Default)]
pub struct ToolFilter<'a> {
    hidden: HashSet<&'a str>,
    hidden_prefixes: Vec<&'a str>,
    only: HashSet<&'a str>,
}

impl<'a> ToolFilter<'a> {
    pub fn new(settings: &'a ClientSettings) -> Self {
        let hidden = || settings.hidden_tools.iter().map(String::as_str);
        Self {
            hidden: hidden().collect(),
            hidden_prefixes: hidden().filter_map(|name| name.strip_suffix('*')).collect(),
            only: settings.only_tools.iter().map(String::as_str).collect(),
        }
    }

    /// Tells whether a tool of this server is hidden.
    pub fn of(&self, server: &ServerId) -> impl Fn(&str) -> bool {
        let start = server.tool_name("");
        let is_narrowed = self.only.iter().any(|name| name.starts_with(&start));
        move |tool| {
            let name = &*[&start, tool].concat();
            self.hidden.contains(name)
                || self.hidden_prefixes.iter().any(|prefix| name.starts_with(prefix))
                || (is_narrowed && !self.only.contains(name))
        }
    }
}
