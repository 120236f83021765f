//! An MCP client with one request in flight.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStdout, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};

use crate::commands::command;
use crate::http::Connection;
use crate::server::PROTOCOL;

pub const READ_BUFFER: usize = 1 << 16;

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Route {
    Stdio { command: String, args: Vec<String> },
    Http { port: u16, path: String, token: Option<String> },
}

pub struct Client {
    pipe: Pipe,
    /// What a modern client adds to each request.
    meta: Option<Value>,
    last_id: u64,
}

enum Pipe {
    Stdio { child: Child, output: BufReader<ChildStdout> },
    Http { connection: Connection, head: String },
}

#[derive(Deserialize)]
struct Reply<'a> {
    id: Option<u64>,
    #[serde(borrow)]
    result: Option<&'a RawValue>,
}

impl Client {
    /// Only a stdio route can be `modern`, since HTTP would need more headers.
    pub fn connect(route: &Route, modern: bool) -> Result<Self> {
        let info = json!({ "name": "bench", "version": "1.0.0" });
        let meta = modern.then(|| {
            json!({
                "progressToken": 1,
                "io.modelcontextprotocol/protocolVersion": "2026-07-28",
                "io.modelcontextprotocol/clientCapabilities": { "elicitation": {} },
                "io.modelcontextprotocol/clientInfo": info,
            })
        });
        let mut client = Self { pipe: Pipe::open(route)?, meta, last_id: 0 };
        if modern {
            return Ok(client);
        }
        let params = json!({ "protocolVersion": PROTOCOL, "capabilities": {}, "clientInfo": info });
        client.request("initialize", params)?;
        client.pipe.send("{\"jsonrpc\":\"2.0\",\"method\":\"notifications/initialized\"}\n")?;
        if let Pipe::Http { .. } = client.pipe {
            client.pipe.receive()?;
        }
        Ok(client)
    }

    /// The result, and the time from sending the request until the reply was read as JSON.
    pub fn request(&mut self, method: &str, mut params: Value) -> Result<(String, Duration)> {
        if let Some(meta) = &self.meta {
            params["_meta"] = meta.clone();
        }
        self.last_id += 1;
        let id = self.last_id;
        let request = format!(
            "{{\"jsonrpc\":\"2.0\",\"id\":{id},\"method\":\"{method}\",\"params\":{params}}}\n"
        );
        let start = Instant::now();
        self.pipe.send(&request)?;
        loop {
            let text = self.pipe.receive()?;
            let reply: Reply = serde_json::from_str(last_message(&text))?;
            let time = start.elapsed();
            match (reply.id, reply.result, &self.pipe) {
                (Some(answered), Some(result), _) if answered == id => {
                    return Ok((result.get().to_owned(), time));
                }
                (None, _, Pipe::Stdio { .. }) => {}
                _ => bail!("Request {id} was answered with {text:.500}"),
            }
        }
    }
}

impl Pipe {
    fn open(route: &Route) -> Result<Self> {
        match route {
            Route::Stdio { command: program, args } => {
                let mut child =
                    command(program, args).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
                let output = child.stdout.take().context("No output")?;
                Ok(Self::Stdio { child, output: BufReader::with_capacity(READ_BUFFER, output) })
            }
            Route::Http { port, path, token } => {
                let mut head = format!(
                    "POST {path} HTTP/1.1\r\nhost: 127.0.0.1:{port}\r\n\
                     accept: application/json, text/event-stream\r\n\
                     mcp-protocol-version: {PROTOCOL}\r\n"
                );
                head.extend(token.iter().map(|token| format!("authorization: Bearer {token}\r\n")));
                let connection = Connection::new(TcpStream::connect(("127.0.0.1", *port))?)?;
                Ok(Self::Http { connection, head })
            }
        }
    }

    fn send(&mut self, message: &str) -> Result<()> {
        match self {
            Self::Stdio { child, .. } => {
                Ok(child.stdin.as_mut().context("No input")?.write_all(message.as_bytes())?)
            }
            Self::Http { connection, head } => connection.send(head, message),
        }
    }

    fn receive(&mut self) -> Result<String> {
        match self {
            Self::Stdio { output, .. } => {
                let mut line = String::new();
                ensure!(output.read_line(&mut line)? > 0, "The process closed its output");
                Ok(line)
            }
            Self::Http { connection, head } => {
                let response = connection.receive()?;
                let (_, status) = response.opening();
                ensure!(status.starts_with('2'), "HTTP {status}: {:.500}", response.body);
                if let Some(session) = response.header("mcp-session-id")
                    && !head.contains(session)
                {
                    head.push_str(&format!("mcp-session-id: {session}\r\n"));
                }
                Ok(response.body)
            }
        }
    }
}

impl Drop for Pipe {
    fn drop(&mut self) {
        if let Self::Stdio { child, .. } = self {
            // Waiting closes its input, which ends it.
            _ = child.wait();
        }
    }
}

/// A body of JSON as it is, or the last event of a stream.
fn last_message(text: &str) -> &str {
    if text.starts_with('{') {
        return text;
    }
    text.lines().rev().find_map(|line| line.strip_prefix("data:")).unwrap_or(text)
}
