//! JSON-RPC frames whose params and results stay the bytes that were sent.

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

/// One valid JSON value as text. Cloning it and taking it apart copy nothing.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Json(Bytes);

/// The top level of a JSON object, in its order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Object(indexmap::IndexMap<String, Json>);

/// A result, or a JSON-RPC error object.
pub type Outcome = Result<Json, Json>;

#[derive(Clone, Debug, PartialEq)]
pub enum Frame {
    Request { id: Json, method: String, params: Object },
    Notification { method: String, params: Object },
    Response { id: Json, outcome: Outcome },
}

impl Json {
    pub fn parse(_text: Bytes) -> anyhow::Result<Self> {
        todo!()
    }

    pub fn of(_value: &(impl Serialize + ?Sized)) -> Self {
        todo!()
    }

    pub fn array(_items: impl IntoIterator<Item = Json>) -> Self {
        todo!()
    }

    pub fn bytes(&self) -> &Bytes {
        &self.0
    }

    pub fn text(&self) -> &str {
        todo!()
    }

    pub fn read<'a, T: Deserialize<'a>>(&'a self) -> Option<T> {
        serde_json::from_slice(&self.0).ok()
    }

    pub fn object(&self) -> Option<Object> {
        todo!()
    }

    pub fn items(&self) -> Option<Vec<Json>> {
        todo!()
    }
}

impl Serialize for Json {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let raw: &RawValue = serde_json::from_slice(&self.0).map_err(serde::ser::Error::custom)?;
        raw.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Json {
    fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let text: Box<str> = Box::<RawValue>::deserialize(deserializer)?.into();
        Ok(Self(String::from(text).into()))
    }
}

impl Object {
    pub fn get(&self, key: &str) -> Option<&Json> {
        self.0.get(key)
    }

    pub fn read<'a, T: Deserialize<'a>>(&'a self, key: &str) -> Option<T> {
        self.get(key)?.read()
    }

    pub fn set(&mut self, key: &str, value: Json) {
        self.0.insert(key.into(), value);
    }

    pub fn with(mut self, key: &str, value: Json) -> Self {
        self.set(key, value);
        self
    }

    pub fn remove(&mut self, key: &str) -> Option<Json> {
        self.0.shift_remove(key)
    }

    pub fn iter(&self) -> impl Iterator<Item = (&str, &Json)> {
        self.0.iter().map(|(key, value)| (key.as_str(), value))
    }

    pub fn to_json(&self) -> Json {
        todo!()
    }
}

impl Frame {
    /// Refuses a frame nested past the limit.
    pub fn parse(_text: Bytes) -> anyhow::Result<Self> {
        todo!()
    }

    /// Appends the frame, which never holds a line break.
    pub fn encode(&self, _into: &mut Vec<u8>) {
        todo!()
    }
}

/// A JSON-RPC error object.
pub fn error(_code: i32, _message: &str) -> Json {
    todo!()
}

/// Splits a stream into lines, keeping none past the message limit.
pub struct LineReader<R>(R);

pub enum Line {
    Text(Bytes),
    /// A line past the limit was skipped. `head` and `tail` are its ends, where its id may be.
    TooLong {
        size: usize,
        head: Bytes,
        tail: Bytes,
    },
}

impl<R: tokio::io::AsyncRead + Unpin> LineReader<R> {
    pub fn new(reader: R) -> Self {
        Self(reader)
    }

    /// Cancel-safe. `None` at the end of the stream.
    pub async fn next(&mut self) -> std::io::Result<Option<Line>> {
        let _ = &self.0;
        todo!()
    }
}
