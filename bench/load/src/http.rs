//! Just enough HTTP/1.1 for both ends of a kept-alive loopback connection.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use anyhow::{Result, ensure};

pub struct Connection(pub BufReader<TcpStream>);

pub struct Message {
    head: String,
    pub body: String,
}

impl Connection {
    pub fn new(stream: TcpStream) -> Result<Self> {
        stream.set_nodelay(true)?;
        Ok(Self(BufReader::with_capacity(crate::client::READ_BUFFER, stream)))
    }

    /// `head` is the first line and any headers, each with its line end.
    pub fn send(&mut self, head: &str, body: &str) -> Result<()> {
        let length = body.len();
        let message = format!(
            "{head}content-type: application/json\r\ncontent-length: {length}\r\n\r\n{body}"
        );
        Ok(self.0.get_mut().write_all(message.as_bytes())?)
    }

    pub fn receive(&mut self) -> Result<Message> {
        let mut message = Message { head: String::new(), body: String::new() };
        while !message.head.ends_with("\r\n\r\n") {
            ensure!(self.0.read_line(&mut message.head)? > 0, "The connection closed");
        }
        let mut body = Vec::new();
        if message.header("transfer-encoding") == Some("chunked") {
            while self.read_chunk(&mut body)? > 0 {}
        } else {
            self.read_into(&mut body, message.header("content-length").unwrap_or("0").parse()?)?;
        }
        message.body = String::from_utf8(body)?;
        Ok(message)
    }

    fn read_chunk(&mut self, body: &mut Vec<u8>) -> Result<usize> {
        let mut line = String::new();
        self.0.read_line(&mut line)?;
        let size = usize::from_str_radix(line.trim(), 16)?;
        self.read_into(body, size)?;
        self.0.read_line(&mut line)?;
        Ok(size)
    }

    fn read_into(&mut self, body: &mut Vec<u8>, size: usize) -> Result<()> {
        let start = body.len();
        body.resize(start + size, 0);
        Ok(self.0.read_exact(&mut body[start..])?)
    }
}

impl Message {
    /// A request's method and path, or a response's version and status.
    pub fn opening(&self) -> (&str, &str) {
        let mut words = self.head.split(' ');
        (words.next().unwrap_or_default(), words.next().unwrap_or_default())
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.head.lines().filter_map(|line| line.split_once(':'));
        headers.find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.trim())
    }
}
