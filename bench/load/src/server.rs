//! A handshake-era MCP server that does as little as it can for each request.

use std::io::{BufRead, Write};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::results::{self, Wish};

pub const PROTOCOL: &str = "2025-11-25";

#[derive(Clone, Deserialize)]
pub struct Server {
    name: String,
    tools: usize,
    /// Large results are asked for again and again, and are made only once.
    #[serde(skip)]
    last_call: Option<(Wish, String)>,
    #[serde(skip)]
    list: Option<String>,
}

#[derive(Deserialize)]
struct Request<'a> {
    #[serde(borrow)]
    id: Option<&'a RawValue>,
    method: String,
    params: Option<Params>,
}

#[derive(Deserialize)]
struct Params {
    arguments: Option<Wish>,
}

impl Server {
    pub fn serve_stdio(mut self) -> Result<()> {
        let mut output = std::io::stdout().lock();
        for line in std::io::stdin().lock().lines() {
            if let Some(reply) = self.answer(&line?)? {
                output.write_all(reply.as_bytes())?;
            }
        }
        Ok(())
    }

    /// The reply, with its line end. A notification has none.
    pub fn answer(&mut self, message: &str) -> Result<Option<String>> {
        let Request { id, method, params } = serde_json::from_str(message)?;
        let Some(id) = id else { return Ok(None) };
        let reply =
            |key, json: &str| format!("{{\"jsonrpc\":\"2.0\",\"id\":{id},\"{key}\":{json}}}\n");
        Ok(Some(match method.as_str() {
            "initialize" => reply("result", &self.greeting().to_string()),
            "ping" => reply("result", "{}"),
            "tools/list" => reply("result", self.list()),
            "tools/call" => {
                let wish = params.and_then(|params| params.arguments).context("No arguments")?;
                reply("result", self.call(wish))
            }
            _ => reply("error", r#"{"code":-32601,"message":"Method not found"}"#),
        }))
    }

    fn greeting(&self) -> Value {
        json!({
            "protocolVersion": PROTOCOL,
            "capabilities": { "tools": {} },
            "serverInfo": { "name": self.name, "version": "1.0.0" },
        })
    }

    fn list(&mut self) -> &str {
        self.list.get_or_insert_with(|| {
            json!({ "tools": (0..self.tools).map(results::tool).collect::<Vec<_>>() }).to_string()
        })
    }

    fn call(&mut self, wish: Wish) -> &str {
        self.last_call.take_if(|(last, _)| *last != wish);
        let (_, result) = self.last_call.get_or_insert_with(|| {
            let result = wish.result(&self.name).to_string();
            (wish, result)
        });
        result
    }
}
