//! Reads chosen fields of JSON Lines into columns, on every thread.

use std::fmt;

use serde::de::{self, Deserializer as _, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Deserializer;
use serde_json::value::RawValue;

use crate::corpus::BLOCK_BYTES;
use crate::corpus::column::kind;
use crate::error::{Error, Result};
use crate::keys::RawKeys;
use crate::memory::{self, Buffer};
use crate::parallel::{self, ThreadPool};

/// The parser's own buffer for a longer line takes more memory than may go unchecked.
const SHORT_LINE: usize = 1 << 16;

/// The arrays of a [`ColumnView`](crate::corpus::column::ColumnView).
pub struct Column {
    pub kinds: Buffer<u8>,
    pub starts: Buffer<u64>,
    pub values: RawKeys,
    /// The nulls inside lists, which are left out.
    pub inner_nulls: u64,
}

/// Consecutive records, up to the first that is malformed.
pub struct Records {
    /// Where each one starts in the text.
    pub positions: Buffer<u64>,
    pub columns: Vec<Column>,
    /// The position of a malformed record, and what is wrong with it.
    pub error: Option<(usize, String)>,
}

/// `text` holds whole lines. Blank ones are no records.
pub fn parse(text: &[u8], fields: &[String], pool: &ThreadPool) -> Result<Buffer<Records>> {
    let line_end = |at: usize| {
        let rest = text.get(at..).unwrap_or_default();
        memchr::memchr2(b'\n', b'\r', rest).map_or(text.len(), |ahead| at + ahead)
    };
    let (mut blocks, mut start) = (Buffer::new(), 0);
    while start < text.len() {
        blocks.push(start..line_end(start + BLOCK_BYTES))?;
        start = blocks[blocks.len() - 1].end;
    }
    let parse_block = |block: std::ops::Range<usize>| {
        pool.check()?;
        let columns = fields.iter().map(|_| Column::new()).collect();
        let mut records = Records { positions: Buffer::new(), columns, error: None };
        let (mut start, mut found) = (block.start, vec![None; fields.len()]);
        while start < block.end && records.error.is_none() {
            let end = line_end(start);
            records.add(&text[start..end], start, fields, &mut found)?;
            start = end + 1;
        }
        Ok(records)
    };
    parallel::map(blocks, parse_block)
}

impl Records {
    fn add<'a>(
        &mut self,
        line: &'a [u8],
        position: usize,
        fields: &[String],
        found: &mut [Option<&'a RawValue>],
    ) -> Result<()> {
        let line = line.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(line);
        if line.trim_ascii_start().is_empty() {
            return Ok(());
        }
        if line.len() > SHORT_LINE {
            memory::require(3 * line.len())?;
        }
        found.fill(None);
        let mut parser = Deserializer::from_slice(line);
        let parsed = parser.deserialize_map(Record { fields, found }).and_then(|()| parser.end());
        if let Err(error) = parsed {
            if let Some(mended) = with_nulls_for_nan(line)? {
                return self.add(&mended, position, fields, &mut vec![None; fields.len()]);
            }
            self.error = Some((position, error.to_string().replace(" line 1 column", " column")));
            return Ok(());
        }
        self.positions.push(position as u64)?;
        self.columns.iter_mut().zip(found).try_for_each(|(column, value)| column.push(*value))
    }
}

/// The line with `null` for each `NaN` and `Infinity`, which Python writes and JSON lacks, if it
/// has any.
fn with_nulls_for_nan(line: &[u8]) -> Result<Option<Buffer<u8>>> {
    const WORDS: [&[u8]; 3] = [b"NaN", b"Infinity", b"-Infinity"];
    let (mut mended, mut rest, mut is_in_string) = (Buffer::new(), line, false);
    while let Some(&byte) = rest.first() {
        let word = WORDS.iter().find(|word| !is_in_string && rest.starts_with(word));
        let length = word.map_or(1 + usize::from(byte == b'\\'), |word| word.len()).min(rest.len());
        mended.extend_from_slice(if word.is_some() { b"null" } else { &rest[..length] })?;
        is_in_string ^= byte == b'"';
        rest = &rest[length..];
    }
    Ok((*mended != *line).then_some(mended))
}

impl Column {
    fn new() -> Self {
        Self {
            kinds: Buffer::new(),
            starts: vec![0].into(),
            values: RawKeys::default(),
            inner_nulls: 0,
        }
    }

    fn push(&mut self, value: Option<&RawValue>) -> Result<()> {
        let (first, inner_nulls) = (self.values.view().count(), self.inner_nulls);
        let kind = match value.map(RawValue::get) {
            None => kind::ABSENT,
            Some("null") => kind::NULL,
            Some(json) if json.starts_with('"') => self.push_string(json)?,
            Some(json) => {
                let kind = Deserializer::from_str(json).deserialize_seq(List(self));
                kind.unwrap_or(Ok(kind::OTHER))?
            }
        };
        if let (kind::OTHER, Some(value)) = (kind, value) {
            self.values.truncate(first);
            self.inner_nulls = inner_nulls;
            self.values.push(value.get().as_bytes())?;
        }
        self.starts.push(self.values.view().count() as u64)?;
        self.kinds.push(kind)
    }

    /// Half of a surrogate pair becomes invalid UTF-8, which `errors=` then deals with.
    fn push_string(&mut self, json: &str) -> Result<u8> {
        let inner = &json.as_bytes()[1..json.len() - 1];
        if memchr::memchr(b'\\', inner).is_none() {
            return self.values.push(inner).map(|()| kind::TEXT);
        }
        match Deserializer::from_str(json)
            .deserialize_bytes(Bytes(|text: &[u8]| self.values.push(text)))
        {
            Ok(pushed) => pushed.map(|()| kind::TEXT),
            Err(_) => Ok(kind::OTHER),
        }
    }
}

/// Finds the values of the chosen fields in an object, and only checks the others.
struct Record<'a, 'de> {
    fields: &'a [String],
    found: &'a mut [Option<&'de RawValue>],
}

impl<'de> Visitor<'de> for Record<'_, 'de> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> std::result::Result<(), A::Error> {
        let place = |name: &[u8]| self.fields.iter().position(|field| field.as_bytes() == name);
        while let Some(place) = map.next_key_seed(Bytes(place))? {
            match place {
                Some(place) => self.found[place] = Some(map.next_value()?),
                None => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        Ok(())
    }
}

/// Adds the values of a list to a column, and gives their kind. It fails for anything but a list
/// of strings or of integers.
struct List<'a>(&'a mut Column);

impl<'de> Visitor<'de> for List<'_> {
    type Value = Result<u8>;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(
        self,
        mut list: A,
    ) -> std::result::Result<Self::Value, A::Error> {
        let (mut shared, mut failure) = (None, None);
        while let Some(kind) =
            list.next_element_seed(Token { values: &mut self.0.values, failure: &mut failure })?
        {
            if kind == kind::NULL {
                self.0.inner_nulls += 1;
            } else if *shared.get_or_insert(kind) != kind {
                return Err(de::Error::custom("strings among integers"));
            }
        }
        Ok(failure.map_or(Ok(shared.unwrap_or(kind::STRINGS)), Err))
    }
}

/// Adds one value of a list, and gives the kind of list that it belongs in.
struct Token<'a> {
    values: &'a mut RawKeys,
    /// Set if memory runs out, which the parser has no error for.
    failure: &'a mut Option<Error>,
}

impl Token<'_> {
    #[inline(always)]
    fn push<E>(self, bytes: &[u8], kind: u8) -> std::result::Result<u8, E> {
        if self.failure.is_none()
            && let Err(error) = self.values.push(bytes)
        {
            *self.failure = Some(error);
        }
        Ok(kind)
    }
}

impl Visitor<'_> for Token<'_> {
    type Value = u8;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a token")
    }

    #[inline]
    fn visit_str<E>(self, text: &str) -> std::result::Result<u8, E> {
        self.push(text.as_bytes(), kind::STRINGS)
    }

    fn visit_i64<E>(self, integer: i64) -> std::result::Result<u8, E> {
        self.push(&integer.to_le_bytes(), kind::INTEGERS)
    }

    fn visit_u64<E: de::Error>(self, integer: u64) -> std::result::Result<u8, E> {
        self.visit_i64(integer.try_into().map_err(E::custom)?)
    }

    fn visit_unit<E>(self) -> std::result::Result<u8, E> {
        Ok(kind::NULL)
    }
}

impl<'de> de::DeserializeSeed<'de> for Token<'_> {
    type Value = u8;

    #[inline]
    fn deserialize<D: de::Deserializer<'de>>(self, value: D) -> std::result::Result<u8, D::Error> {
        value.deserialize_any(self)
    }
}

/// Gives a function the bytes of a string, unescaped.
struct Bytes<F>(F);

impl<T, F: FnOnce(&[u8]) -> T> Visitor<'_> for Bytes<F> {
    type Value = T;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str("a string")
    }

    fn visit_bytes<E>(self, bytes: &[u8]) -> std::result::Result<T, E> {
        Ok(self.0(bytes))
    }
}

impl<'de, T, F: FnOnce(&[u8]) -> T> de::DeserializeSeed<'de> for Bytes<F> {
    type Value = T;

    fn deserialize<D: de::Deserializer<'de>>(self, key: D) -> std::result::Result<T, D::Error> {
        key.deserialize_bytes(self)
    }
}
