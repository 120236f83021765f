//! Every client that Keyrack knows. To add one, add it to [`CLIENTS`].

use anyhow::{Result, anyhow};

use crate::api::clients::{ClientSettings, NameForm};
use crate::api::{Code, Error};
use crate::config::project::PROJECT_FILE;
use crate::limits::MB;

pub struct Client {
    pub id: &'static str,
    pub title: &'static str,
    /// Its user-level files, the one that it prefers first. A path may hold variables, `${APP}`
    /// for the system's folder of application settings, and a `*` at the end of a folder's name.
    pub files: &'static [&'static str],
    /// Its files inside a project.
    pub project_files: &'static [&'static str],
    /// Where its servers are listed. The last is used if a file has none of them.
    pub keys: &'static [&'static [&'static str]],
    pub form: Form,
    pub dialect: Dialect,
    /// Files that switch its servers or their tools off, relative to the file that lists them.
    pub switch_files: &'static [&'static str],
    /// The `.mcp.json` files of its installed plugins.
    pub plugin_files: &'static [&'static str],
    /// It takes the folder `<file>.lock` while it writes.
    pub locks_file: bool,
    pub asks_itself: bool,
    pub names: NameForm,
    pub strict_schemas: bool,
    pub tool_cap: Option<usize>,
    pub message_limit: Option<usize>,
    /// What to do once its file has changed, if restarting it is not all.
    pub advice: Option<&'static str>,
}

/// How a local server's entry is written.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    Plain,
    Typed,
    Copilot,
    OpenCode,
    Goose,
    Ggcode,
}

/// What the text of an entry does not tell.
#[derive(Clone, Copy)]
pub struct Dialect {
    pub timeout: Timeout,
    pub untyped_url: UntypedUrl,
    /// It expands `$NAME` as well as `${NAME}`.
    pub bare_variables: bool,
}

/// What `timeout` means.
#[derive(Clone, Copy)]
pub enum Timeout {
    Unknown,
    Seconds,
    Milliseconds,
    MillisecondsToStart,
}

/// How it reaches a URL that has no `type`.
#[derive(Clone, Copy)]
pub enum UntypedUrl {
    Detected,
    Http,
    Sse,
}

pub const ANY_DIALECT: Dialect =
    Dialect { timeout: Timeout::Unknown, untyped_url: UntypedUrl::Detected, bare_variables: false };

/// The TypeScript SDK closes a stdio connection on a longer message.
const SDK_LIMIT: Option<usize> = Some(10 * MB);

const USUAL: Client = Client {
    id: "",
    title: "",
    files: &[],
    project_files: &[],
    keys: &[&["mcpServers"]],
    form: Form::Plain,
    dialect: ANY_DIALECT,
    switch_files: &[],
    plugin_files: &[],
    locks_file: false,
    asks_itself: true,
    names: NameForm::Short,
    strict_schemas: false,
    tool_cap: None,
    message_limit: None,
    advice: None,
};

pub static CLIENTS: &[Client] = &[
    Client {
        id: "claude-desktop",
        title: "Claude Desktop",
        files: &[
            "${LOCALAPPDATA}/Packages/Claude_*/LocalCache/Roaming/Claude/claude_desktop_config.json",
            "${APP}/Claude/claude_desktop_config.json",
        ],
        strict_schemas: true,
        message_limit: SDK_LIMIT,
        advice: Some("Quit it first: while it runs, it can undo changes to this file."),
        ..USUAL
    },
    Client {
        id: "claude-code",
        title: "Claude Code",
        files: &["${CLAUDE_CONFIG_DIR:-~}/.claude.json"],
        project_files: &[PROJECT_FILE],
        form: Form::Typed,
        dialect: Dialect { timeout: Timeout::Milliseconds, ..ANY_DIALECT },
        switch_files: &[".claude/settings.json", ".claude/settings.local.json"],
        plugin_files: &["~/.claude/plugins/cache/*/*/*/.mcp.json"],
        strict_schemas: true,
        message_limit: SDK_LIMIT,
        ..USUAL
    },
    Client {
        id: "cursor",
        title: "Cursor",
        files: &["~/.cursor/mcp.json"],
        project_files: &[".cursor/mcp.json"],
        message_limit: SDK_LIMIT,
        ..USUAL
    },
    Client {
        id: "vscode",
        title: "VS Code",
        files: &["${APP}/Code/User/mcp.json", "${APP}/Code/User/profiles/*/mcp.json"],
        project_files: &[".vscode/mcp.json", PROJECT_FILE],
        keys: &[&["servers"]],
        form: Form::Typed,
        strict_schemas: true,
        tool_cap: Some(128),
        ..USUAL
    },
    Client {
        id: "copilot",
        title: "Copilot CLI",
        files: &["${COPILOT_HOME:-~/.copilot}/mcp-config.json"],
        project_files: &[PROJECT_FILE],
        form: Form::Copilot,
        message_limit: SDK_LIMIT,
        ..USUAL
    },
    Client {
        id: "windsurf",
        title: "Windsurf",
        files: &["~/.codeium/windsurf/mcp_config.json"],
        tool_cap: Some(100),
        ..USUAL
    },
    Client {
        id: "devin",
        title: "Devin Local",
        files: &["~/.config/devin/mcp_config.json"],
        project_files: &[".devin/mcp_config.json"],
        ..USUAL
    },
    Client {
        id: "zed",
        title: "Zed",
        files: &["${APPDATA}/Zed/settings.json", "${XDG_CONFIG_HOME:-~/.config}/zed/settings.json"],
        project_files: &[".zed/settings.json"],
        keys: &[&["context_servers"]],
        dialect: Dialect {
            timeout: Timeout::Seconds,
            untyped_url: UntypedUrl::Http,
            ..ANY_DIALECT
        },
        names: NameForm::Full,
        ..USUAL
    },
    Client {
        id: "codex",
        title: "Codex",
        files: &["${CODEX_HOME:-~/.codex}/config.toml"],
        project_files: &[".codex/config.toml"],
        keys: &[&["mcp_servers"]],
        dialect: Dialect { untyped_url: UntypedUrl::Http, ..ANY_DIALECT },
        ..USUAL
    },
    Client {
        id: "gemini",
        title: "Gemini CLI",
        files: &["~/.gemini/settings.json"],
        project_files: &[".gemini/settings.json"],
        dialect: Dialect { timeout: Timeout::Milliseconds, bare_variables: true, ..ANY_DIALECT },
        switch_files: &["mcp-server-enablement.json"],
        strict_schemas: true,
        tool_cap: Some(512),
        message_limit: SDK_LIMIT,
        ..USUAL
    },
    Client {
        id: "antigravity",
        title: "Antigravity CLI",
        files: &["~/.gemini/config/mcp_config.json"],
        project_files: &[".agents/mcp_config.json"],
        ..USUAL
    },
    Client {
        id: "cline",
        title: "Cline",
        files: &[
            "~/.cline/data/settings/cline_mcp_settings.json",
            "${APP}/Code/User/globalStorage/saoudrizwan.claude-dev/settings/cline_mcp_settings.json",
        ],
        dialect: Dialect { timeout: Timeout::Seconds, untyped_url: UntypedUrl::Sse, ..ANY_DIALECT },
        locks_file: true,
        message_limit: SDK_LIMIT,
        ..USUAL
    },
    Client {
        id: "roo",
        title: "Roo Code",
        files: &[
            "${APP}/Code/User/globalStorage/rooveterinaryinc.roo-cline/settings/mcp_settings.json",
        ],
        project_files: &[".roo/mcp.json"],
        dialect: Dialect { timeout: Timeout::Seconds, ..ANY_DIALECT },
        message_limit: SDK_LIMIT,
        ..USUAL
    },
    Client {
        id: "goose",
        title: "Goose",
        files: &[
            "${APPDATA}/Block/goose/config/config.yaml",
            "${XDG_CONFIG_HOME:-~/.config}/goose/config.yaml",
        ],
        keys: &[&["extensions"]],
        form: Form::Goose,
        dialect: Dialect { timeout: Timeout::Seconds, bare_variables: true, ..ANY_DIALECT },
        asks_itself: false,
        ..USUAL
    },
    Client {
        id: "opencode",
        title: "OpenCode",
        files: &[
            "${XDG_CONFIG_HOME:-~/.config}/opencode/opencode.json",
            "${XDG_CONFIG_HOME:-~/.config}/opencode/opencode.jsonc",
        ],
        project_files: &["opencode.json", "opencode.jsonc"],
        keys: &[&["mcp", "servers"], &["mcp"]],
        form: Form::OpenCode,
        dialect: Dialect { timeout: Timeout::MillisecondsToStart, ..ANY_DIALECT },
        asks_itself: false,
        message_limit: SDK_LIMIT,
        ..USUAL
    },
    Client {
        id: "ggcode",
        title: "ggcode",
        files: &["~/.ggcode/mcp_servers.yaml", "~/.ggcode/ggcode.yaml"],
        project_files: &[
            "mcp_servers.yaml",
            "ggcode.yaml",
            ".ggcode/mcp_servers.yaml",
            ".ggcode/ggcode.yaml",
            PROJECT_FILE,
        ],
        keys: &[&["mcp_servers"]],
        form: Form::Ggcode,
        switch_files: &["disabled_mcp.json"],
        ..USUAL
    },
    Client {
        id: "wave",
        title: "Wave",
        project_files: &[PROJECT_FILE],
        plugin_files: &["~/.wave/plugins/cache/*/*/*/.mcp.json"],
        message_limit: SDK_LIMIT,
        advice: Some(
            "It reads only a project's .mcp.json. The entry names a path on this machine, so \
             keep it out of what you commit.",
        ),
        ..USUAL
    },
];

impl Client {
    /// Takes an id or a title, in any letter case.
    pub fn named(name: &str) -> Result<&'static Self> {
        let is_named = |client: &&Self| {
            client.id.eq_ignore_ascii_case(name) || client.title.eq_ignore_ascii_case(name)
        };
        CLIENTS.iter().find(is_named).ok_or_else(|| {
            let ids: Vec<_> = CLIENTS.iter().map(|client| client.id).collect();
            let message = format!(
                "Keyrack does not know the file of \"{name}\". Choose one of {}, or get an entry \
                 to paste with: keyrack client add NAME",
                ids.join(", ")
            );
            anyhow!(Error::new(Code::Usage, message))
        })
    }

    /// Tells the gateway what this client can take.
    pub fn describe(&self, settings: &mut ClientSettings) {
        settings.title.get_or_insert_with(|| self.title.into());
        settings.names = self.names;
        settings.reads_project_file = self.project_files.contains(&PROJECT_FILE);
        settings.strict_schemas = self.strict_schemas;
        settings.tool_cap = self.tool_cap;
        settings.message_limit = self.message_limit;
    }
}
