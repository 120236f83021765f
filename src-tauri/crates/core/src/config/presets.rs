//! The servers that a new `mcp.json` starts with, switched off.

use std::sync::LazyLock;

use super::entry::Entry;
use super::servers_file::{self, Entries};

pub const FIRST_FILE: &str = r#"{
  "version": 1,
  "mcpServers": {
    "cloudflare": {
      "type": "http",
      "url": "https://mcp.cloudflare.com/mcp",
      "disabled": true
    },
    "web-reader": {
      "type": "http",
      "url": "https://api.z.ai/api/mcp/web_reader/mcp",
      "headers": { "Authorization": "Bearer ${secret:Z_AI_API_KEY}" },
      "disabled": true
    },
    "playwright": {
      "type": "stdio",
      "command": "npx",
      "args": ["-y", "@playwright/mcp"],
      "disabled": true
    },
    "zai-mcp-server": {
      "type": "stdio",
      "command": "npx",
      "args": ["-y", "@z_ai/mcp-server"],
      "env": { "Z_AI_API_KEY": "${secret:Z_AI_API_KEY}", "Z_AI_MODE": "ZAI" },
      "disabled": true
    }
  }
}
"#;

pub fn is_untouched(name: &str, entry: &Entry) -> bool {
    static PRESETS: LazyLock<Entries> =
        LazyLock::new(|| servers_file::read(FIRST_FILE).unwrap_or_default());
    PRESETS.get(name).is_some_and(|preset| preset.as_ref() == Ok(entry))
}
