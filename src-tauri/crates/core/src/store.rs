//! `state.db`: what Keyrack can rebuild or do without.

use crate::board::Board;
use crate::home::Home;

pub struct Store {}

impl Store {
    /// Never fails: a damaged file is set aside, and any other trouble is reported on the board.
    pub fn open(_home: &Home, _board: &Board) -> Self {
        Self {}
    }

    /// A value saved with [`Self::put`], such as a server's catalogue.
    pub fn get(&self, _key: &str) -> Option<Vec<u8>> {
        None
    }

    /// Saves or deletes a value, off the caller's path.
    pub fn put(&self, _key: &str, _value: Option<Vec<u8>>) {}

    /// Finishes all writes.
    pub async fn flush(&self) {}
}
