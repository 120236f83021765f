//! What the servers answer, which is also what the clients expect.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

/// Tells these tools from a gateway's own.
pub const DESCRIPTION: &str =
    "Answers at once. Its description and schema are as long as those of a usual small tool.";

/// The arguments of a call. Every tool takes all three.
#[derive(Clone, PartialEq, Deserialize, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Wish {
    Echo(String),
    Rows(usize),
    TextBytes(usize),
}

impl Wish {
    pub fn result(&self, server: &str) -> Value {
        let content = |text: String| json!([{ "type": "text", "text": text }]);
        match self {
            Self::Echo(text) => json!({ "content": content(format!("{server}: {text}")) }),
            Self::Rows(count) => json!({
                "content": content(format!("{server}: {count} rows")),
                "structuredContent": { "rows": (0..*count).map(row).collect::<Vec<_>>() },
            }),
            Self::TextBytes(size) => {
                let line =
                    format!("{server}: a line of a long file, with a \"quotation\" in it.\n");
                json!({ "content": content(line.chars().cycle().take(*size).collect()) })
            }
        }
    }
}

pub fn tool(number: usize) -> Value {
    json!({
        "name": format!("tool{number}"),
        "description": DESCRIPTION,
        "inputSchema": {
            "type": "object",
            "properties": {
                "echo": { "type": "string", "description": "Text to send back" },
                "rows": { "type": "integer", "description": "How many rows to send" },
                "textBytes": { "type": "integer", "description": "How much text to send" },
            },
        },
    })
}

fn row(id: usize) -> Value {
    json!({
        "id": id,
        "name": format!("Item {id}"),
        "price": id as f64 / 4.0,
        "inStock": id.is_multiple_of(3),
        "tags": ["new", "sale"],
    })
}
