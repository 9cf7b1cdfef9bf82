//! A column of records as a source, laid out as Arrow lays one out. Each record is a document.

use std::ops::Range;

use super::block::{BLOCK_BYTES, BLOCK_TOKENS, Block};
use super::text::{TextError, TextErrorKind};
use super::tokenizer::Tokenizer;
use super::word_table::Word;
use super::{MAX_TOKEN_BYTES, tokens};
use crate::error::{Error, Result};
use crate::keys::Keys;
use crate::memory::Buffer;

/// What a record holds. `Kind` in `corpus/_columns.py` has the same numbers.
pub mod kind {
    /// The record does not have the field.
    pub const ABSENT: u8 = 0;
    pub const NULL: u8 = 1;
    /// One value, which is to be tokenized.
    pub const TEXT: u8 = 2;
    pub const STRINGS: u8 = 3;
    /// Values of eight little-endian bytes.
    pub const INTEGERS: u8 = 4;
    /// One value, which is the JSON of anything else.
    pub const OTHER: u8 = 5;
}

/// The arrays may be a user's, so no offset is trusted.
#[derive(Clone, Copy)]
pub struct ColumnView<'a> {
    pub kinds: &'a [u8],
    /// Record r has the values `starts[r]..starts[r + 1]`.
    pub starts: &'a [u64],
    pub values: Keys<'a>,
    /// The texts are the lines of one text, so that a paragraph may span several.
    pub are_lines: bool,
}

/// A token that is left out, wherever it stands in a list.
#[derive(Clone, Copy)]
pub enum Padding<'a> {
    None,
    Integer(i64),
    Text(&'a [u8]),
}

/// Some records of one column.
pub(super) struct Span {
    column: usize,
    records: Range<usize>,
    /// For a record that is too long for one block: the bytes of its text, or its values.
    part: Option<Range<usize>>,
}

impl<'a> ColumnView<'a> {
    #[inline]
    fn values_of(&self, record: usize) -> Result<Range<usize>> {
        match self.starts.get(record..record + 2) {
            Some(&[start, end]) if start <= end => Ok(start as usize..end as usize),
            _ => Err(Error::Invalid(format!("the column is corrupt at row {record}"))),
        }
    }

    #[inline]
    fn text_of(&self, record: usize) -> Result<&'a [u8]> {
        self.values.get(self.values_of(record)?.start)
    }

    /// Whether a record of this kind has a value.
    pub fn holds(&self, kind: u8) -> bool {
        let mut records = self.kinds.iter().zip(self.starts.windows(2));
        records.any(|(&found, bounds)| found == kind && bounds[0] < bounds[1])
    }
}

/// The spans that make each block: long records are cut, and short ones share a block.
pub(super) fn cut_into_blocks(
    columns: &[ColumnView],
    tokenizer: Tokenizer,
) -> Result<Buffer<Buffer<Span>>> {
    const TOKEN_BYTES: usize = BLOCK_BYTES / BLOCK_TOKENS;
    let (mut blocks, mut spans, mut filled) = (Buffer::new(), Buffer::new(), 0);
    for (column, view) in columns.iter().enumerate() {
        let mut first = 0;
        for (record, &kind) in view.kinds.iter().enumerate() {
            let text = if kind == kind::TEXT { Some(view.text_of(record)?) } else { None };
            let values = view.values_of(record)?.len();
            let size = text.map_or(values.saturating_mul(TOKEN_BYTES), <[u8]>::len);
            if filled >= BLOCK_BYTES || size > BLOCK_BYTES {
                spans.push(Span { column, records: first..record, part: None })?;
                blocks.push(std::mem::take(&mut spans))?;
                (first, filled) = (record, 0);
            }
            if size <= BLOCK_BYTES {
                filled += size + TOKEN_BYTES;
                continue;
            }
            let mut start = 0;
            while start < text.map_or(values, <[u8]>::len) {
                let end = text.map_or(values.min(start + BLOCK_TOKENS), |text| {
                    tokenizer.next_cut(text, start + BLOCK_BYTES)
                });
                let part = Some(start..end);
                blocks.push(vec![Span { column, records: record..record + 1, part }].into())?;
                start = end;
            }
            first = record + 1;
        }
        spans.push(Span { column, records: first..view.kinds.len(), part: None })?;
    }
    blocks.push(spans)?;
    Ok(blocks)
}

/// How records become tokens.
#[derive(Clone, Copy)]
pub struct ColumnReader<'a> {
    pub tokenizer: Tokenizer,
    pub padding: Padding<'a>,
    /// Whether invalid UTF-8 is an error.
    pub strict: bool,
}

impl ColumnReader<'_> {
    /// Reads the spans into `block`, up to their first error. Its offset is a record's number.
    pub(super) fn fill(
        &self,
        columns: &[ColumnView],
        spans: &[Span],
        block: &mut Block,
    ) -> Result<Option<TextError>> {
        for Span { column, records, part } in spans {
            let view = &columns[*column];
            for record in records.clone() {
                let error = match view.kinds[record] {
                    kind::TEXT => self.add_text(view, record, part.clone(), block)?,
                    _ => self.add_list(view, record, part.clone(), block)?,
                };
                if let Some(kind) = error {
                    return Ok(Some(TextError { chunk: *column, offset: record, kind }));
                }
            }
        }
        Ok(None)
    }

    fn add_text(
        &self,
        view: &ColumnView,
        record: usize,
        part: Option<Range<usize>>,
        block: &mut Block,
    ) -> Result<Option<TextErrorKind>> {
        let whole = view.text_of(record)?;
        let part = part.unwrap_or(0..whole.len());
        let text = &whole[part.clone()];
        if self.strict && simdutf8::basic::from_utf8(text).is_err() {
            return Ok(Some(TextErrorKind::NotUtf8));
        }
        // A line follows a line break, and ends with one whether or not that is written.
        let mut breaks = usize::from(view.are_lines && part.start == 0);
        if self.tokenizer.split(text, &mut breaks, block)?.is_some() {
            return Ok(Some(TextErrorKind::LongToken));
        }
        if part.end == whole.len() {
            breaks += usize::from(!matches!(text.last(), Some(b'\n' | b'\r')));
            if !view.are_lines || self.tokenizer.ends_sentence(breaks) {
                block.end_sentence()?;
            }
            block.end_document()?;
        }
        Ok(None)
    }

    fn add_list(
        &self,
        view: &ColumnView,
        record: usize,
        part: Option<Range<usize>>,
        block: &mut Block,
    ) -> Result<Option<TextErrorKind>> {
        let whole = view.values_of(record)?;
        let values =
            part.map_or(whole.clone(), |part| whole.start + part.start..whole.start + part.end);
        match view.kinds[record] {
            kind::INTEGERS => {
                for value in view.values.run(values.clone())?.as_chunks::<8>().0 {
                    let value = i64::from_le_bytes(*value);
                    if !matches!(self.padding, Padding::Integer(padding) if padding == value) {
                        block.push(Word::integer(value))?;
                    }
                }
            }
            kind::STRINGS => {
                let bytes = view.values.run(values.clone())?;
                if self.strict && simdutf8::basic::from_utf8(bytes).is_err() {
                    return Ok(Some(TextErrorKind::NotUtf8));
                }
                let mut rest = bytes;
                for value in values.clone() {
                    let token = view.values.get(value)?;
                    if token.len() > MAX_TOKEN_BYTES.min(rest.len()) {
                        return Ok(Some(TextErrorKind::LongToken));
                    }
                    if !matches!(self.padding, Padding::Text(padding) if padding == token) {
                        tokens::push(rest, token.len(), self.tokenizer.lowercase, block)?;
                    }
                    rest = &rest[token.len()..];
                }
            }
            _ => {}
        }
        if values.end == whole.end {
            block.end_sentence()?;
            block.end_document()?;
        }
        Ok(None)
    }
}
