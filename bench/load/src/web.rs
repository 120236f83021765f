//! The server on the three remote transports, at `/mcp`, `/sse` and `/ws`.

use std::io::Write;
use std::net::{TcpListener, TcpStream};
use std::sync::{Mutex, PoisonError};

use anyhow::{Context, Result};
use serde::Deserialize;
use tungstenite::WebSocket;
use tungstenite::handshake::derive_accept_key;
use tungstenite::protocol::Role;

use crate::http::{Connection, Message};
use crate::server::Server;

#[derive(Deserialize)]
pub struct Site {
    server: Server,
    guard: Option<Guard>,
    /// The stream of the one SSE client.
    #[serde(skip)]
    events: Mutex<Option<TcpStream>>,
}

/// Refuses requests without the token, and points at the OAuth metadata.
#[derive(Deserialize)]
struct Guard {
    token: String,
    metadata: String,
}

impl Site {
    pub fn listen(&self) -> Result<()> {
        let listener = TcpListener::bind("127.0.0.1:0")?;
        println!("{}", listener.local_addr()?.port());
        std::thread::scope(|scope| {
            for stream in listener.incoming() {
                let connection = Connection::new(stream?)?;
                // An error only ends its connection, which the client then reports.
                scope.spawn(|| self.serve(connection));
            }
            Ok(())
        })
    }

    fn serve(&self, mut connection: Connection) -> Result<()> {
        let mut server = self.server.clone();
        loop {
            let request = connection.receive()?;
            if let Some(challenge) = self.challenge(&request) {
                connection.send(&challenge, "")?;
                continue;
            }
            match request.opening() {
                ("POST", "/mcp") => match server.answer(&request.body)? {
                    Some(reply) => connection.send("HTTP/1.1 200 OK\r\n", &reply)?,
                    None => connection.send(ACCEPTED, "")?,
                },
                ("GET", "/sse") => return self.open_events(connection.0.into_inner()),
                ("POST", "/messages") => {
                    connection.send(ACCEPTED, "")?;
                    if let Some(reply) = server.answer(&request.body)? {
                        self.send_event(&format!("event: message\ndata: {reply}\n"))?;
                    }
                }
                ("GET", "/ws") => return serve_socket(server, &request, connection.0.into_inner()),
                _ => connection.send("HTTP/1.1 405 Method Not Allowed\r\n", "")?,
            }
        }
    }

    fn challenge(&self, request: &Message) -> Option<String> {
        let Guard { token, metadata } = self.guard.as_ref()?;
        let given = request.header("authorization").and_then(|value| value.strip_prefix("Bearer "));
        (given != Some(token)).then(|| {
            let challenge = format!("Bearer resource_metadata=\"{metadata}\"");
            format!("HTTP/1.1 401 Unauthorized\r\nwww-authenticate: {challenge}\r\n")
        })
    }

    fn open_events(&self, mut stream: TcpStream) -> Result<()> {
        stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-type: text/event-stream\r\n\r\n")?;
        *self.events.lock().unwrap_or_else(PoisonError::into_inner) = Some(stream);
        self.send_event("event: endpoint\ndata: /messages\n\n")
    }

    fn send_event(&self, event: &str) -> Result<()> {
        let mut events = self.events.lock().unwrap_or_else(PoisonError::into_inner);
        Ok(events.as_mut().context("No stream is open")?.write_all(event.as_bytes())?)
    }
}

const ACCEPTED: &str = "HTTP/1.1 202 Accepted\r\n";

fn serve_socket(mut server: Server, request: &Message, mut stream: TcpStream) -> Result<()> {
    let key = request.header("sec-websocket-key").context("Not a WebSocket request")?;
    let accept = derive_accept_key(key.as_bytes());
    write!(
        stream,
        "HTTP/1.1 101 Switching Protocols\r\nconnection: upgrade\r\nupgrade: websocket\r\n\
         sec-websocket-protocol: mcp\r\nsec-websocket-accept: {accept}\r\n\r\n"
    )?;
    let mut socket = WebSocket::from_raw_socket(stream, Role::Server, None);
    loop {
        if let tungstenite::Message::Text(message) = socket.read()?
            && let Some(reply) = server.answer(&message)?
        {
            socket.send(reply.into())?;
        }
    }
}
