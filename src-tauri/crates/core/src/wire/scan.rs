//! One pass over JSON text that checks it, bounds its depth and notes where its members are.
//!
//! `serde_json` can borrow raw values, but it does not bound their depth, and would read a large
//! result once for each level that is taken apart.

use std::ops::Range;

use bytes::Bytes;

use super::Json;
use crate::limits::JSON_DEPTH;

#[derive(Debug, thiserror::Error)]
pub(super) enum Fault {
    #[error("it is not valid JSON at byte {0}")]
    Syntax(usize),
    #[error("it is nested deeper than the limit of {JSON_DEPTH} levels")]
    TooDeep,
}

type Scanned<T = ()> = Result<T, Fault>;

/// Takes the text to be UTF-8.
pub(super) struct Scanner<'a> {
    source: &'a Bytes,
    text: &'a [u8],
    at: usize,
    depth: usize,
}

impl<'a> Scanner<'a> {
    pub fn new(source: &'a Bytes) -> Self {
        Self { source, text: source, at: 0, depth: 0 }
    }

    /// Reads a value, and notes the members of its first `levels` levels of objects.
    pub fn value(&mut self, levels: usize) -> Scanned<Json> {
        let is_object = self.peek() == Some(b'{');
        let start = self.at;
        let mut members = None;
        if is_object && levels > 0 {
            let mut found = Vec::new();
            self.object(|scanner, key| {
                found.push((scanner.slice(key), scanner.value(levels - 1)?));
                Ok(())
            })?;
            members = Some(found.into());
        } else {
            self.skip()?;
        }
        Ok(Json { members, ..self.slice(start..self.at) })
    }

    /// Reads an object. `member` gets each key, and must read its value.
    pub fn object(
        &mut self,
        mut member: impl FnMut(&mut Self, Range<usize>) -> Scanned,
    ) -> Scanned {
        self.sequence(b'{', b'}', |scanner| {
            let key = scanner.string()?;
            scanner.expect(b':')?;
            member(scanner, key)
        })
    }

    /// Reads an array. `item` must read one value.
    pub fn array(&mut self, item: impl FnMut(&mut Self) -> Scanned) -> Scanned {
        self.sequence(b'[', b']', item)
    }

    pub fn end(&mut self) -> Scanned {
        let ended = self.peek().is_none();
        self.advance(0, ended)
    }

    pub fn slice(&self, range: Range<usize>) -> Json {
        Json { text: self.source.slice(range), members: None }
    }

    fn skip(&mut self) -> Scanned {
        match self.peek() {
            Some(b'"') => self.string().map(drop),
            Some(b'{') => self.object(|scanner, _| scanner.skip()),
            Some(b'[') => self.array(Self::skip),
            Some(b't') => self.word(b"true"),
            Some(b'f') => self.word(b"false"),
            Some(b'n') => self.word(b"null"),
            _ => self.number(),
        }
    }

    fn sequence(
        &mut self,
        open: u8,
        close: u8,
        mut item: impl FnMut(&mut Self) -> Scanned,
    ) -> Scanned {
        self.expect(open)?;
        self.depth += 1;
        if self.depth > JSON_DEPTH {
            return Err(Fault::TooDeep);
        }
        if self.peek() != Some(close) {
            item(self)?;
            while self.peek() == Some(b',') {
                self.at += 1;
                item(self)?;
            }
        }
        self.depth -= 1;
        self.expect(close)
    }

    fn string(&mut self) -> Scanned<Range<usize>> {
        self.expect(b'"')?;
        let start = self.at - 1;
        loop {
            self.at += plain_run(&self.text[self.at..]);
            match self.text[self.at..] {
                [b'"', ..] => break,
                [b'\\', b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't', ..] => self.at += 2,
                [b'\\', b'u', a, b, c, d, ..] if [a, b, c, d].iter().all(u8::is_ascii_hexdigit) => {
                    self.at += 6;
                }
                _ => return Err(Fault::Syntax(self.at)),
            }
        }
        self.at += 1;
        Ok(start..self.at)
    }

    fn number(&mut self) -> Scanned {
        self.take(b"-");
        if !self.take(b"0") {
            self.digits()?;
        }
        if self.take(b".") {
            self.digits()?;
        }
        if self.take(b"eE") {
            self.take(b"+-");
            self.digits()?;
        }
        Ok(())
    }

    fn digits(&mut self) -> Scanned {
        let count = self.text[self.at..].iter().take_while(|byte| byte.is_ascii_digit()).count();
        self.advance(count, count > 0)
    }

    fn word(&mut self, word: &[u8]) -> Scanned {
        self.advance(word.len(), self.text[self.at..].starts_with(word))
    }

    fn expect(&mut self, byte: u8) -> Scanned {
        let found = self.peek() == Some(byte);
        self.advance(1, found)
    }

    fn advance(&mut self, count: usize, valid: bool) -> Scanned {
        if !valid {
            return Err(Fault::Syntax(self.at));
        }
        self.at += count;
        Ok(())
    }

    #[inline]
    fn take(&mut self, one_of: &[u8]) -> bool {
        let found = self.text.get(self.at).is_some_and(|byte| one_of.iter().any(|one| one == byte));
        self.at += usize::from(found);
        found
    }

    /// The next byte that is not white space.
    fn peek(&mut self) -> Option<u8> {
        loop {
            match *self.text.get(self.at)? {
                b' ' | b'\t' | b'\n' | b'\r' => self.at += 1,
                byte => return Some(byte),
            }
        }
    }
}

/// How many bytes come before the first quote, backslash or control character.
fn plain_run(text: &[u8]) -> usize {
    const ONES: u64 = u64::MAX / 255;
    // Sets the top bit of the first byte that is below `limit`, and of none before it.
    let below = |word: u64, limit: u64| word.wrapping_sub(ONES * limit) & !word & (ONES << 7);
    let (words, rest) = text.as_chunks::<8>();
    for (index, word) in words.iter().enumerate() {
        let word = u64::from_le_bytes(*word);
        let quote = below(word ^ (ONES * b'"' as u64), 1);
        let backslash = below(word ^ (ONES * b'\\' as u64), 1);
        let special = quote | backslash | below(word, 0x20);
        if special != 0 {
            return index * 8 + special.trailing_zeros() as usize / 8;
        }
    }
    let is_plain = |byte: &&u8| !matches!(byte, b'"' | b'\\' | ..0x20);
    words.len() * 8 + rest.iter().take_while(is_plain).count()
}
