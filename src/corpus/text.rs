//! Text as a source: chunks of UTF-8, cut into blocks, checked and tokenized.

use std::ops::Range;

use super::block::{BLOCK_BYTES, Block};
use super::tokenizer::Tokenizer;
use crate::error::Result;
use crate::memory::Buffer;

/// Text that starts and stops where its tokenizer may cut it, or where its file does.
pub struct TextChunk<'a> {
    pub text: &'a [u8],
    pub ends_file: bool,
    /// Otherwise the whole file is one document.
    pub lines_are_documents: bool,
}

/// Where text could not be read. The caller knows the file and the line.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct TextError {
    pub chunk: usize,
    pub offset: usize,
    pub kind: TextErrorKind,
}

#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum TextErrorKind {
    NotUtf8,
    LongToken,
}

/// The index of a chunk, and some of its bytes.
type Span = (usize, Range<usize>);

/// The spans that make each block: large chunks are cut, and small ones share a block.
pub(super) fn cut_into_blocks(
    chunks: &[TextChunk],
    tokenizer: Tokenizer,
) -> Result<Buffer<Buffer<Span>>> {
    let (mut blocks, mut spans, mut room) = (Buffer::new(), Buffer::new(), BLOCK_BYTES);
    for (index, TextChunk { text, .. }) in chunks.iter().enumerate() {
        let mut start = 0;
        while text.len() - start > room {
            let end = tokenizer.next_cut(text, start + room);
            if end == text.len() {
                break;
            }
            spans.push((index, start..end))?;
            blocks.push(std::mem::take(&mut spans))?;
            (start, room) = (end, BLOCK_BYTES);
        }
        spans.push((index, start..text.len()))?;
        room = room.saturating_sub(text.len() - start);
        if room == 0 {
            blocks.push(std::mem::take(&mut spans))?;
            room = BLOCK_BYTES;
        }
    }
    blocks.push(spans)?;
    Ok(blocks)
}

/// Tokenizes the spans into `block`, up to their first error. Unless `strict`, bytes that are not
/// UTF-8 are no error, and stay in their tokens.
pub(super) fn fill(
    chunks: &[TextChunk],
    spans: &[Span],
    tokenizer: Tokenizer,
    strict: bool,
    block: &mut Block,
) -> Result<Option<TextError>> {
    for (index, span) in spans {
        let chunk = &chunks[*index];
        let text = &chunk.text[span.clone()];
        let error = |at, kind| TextError { chunk: *index, offset: span.start + at, kind };
        if strict && let Err(invalid) = simdutf8::compat::from_utf8(text) {
            return Ok(Some(error(invalid.valid_up_to(), TextErrorKind::NotUtf8)));
        }
        block.lines_are_documents = chunk.lines_are_documents;
        if let Some(at) = tokenizer.split(text, &mut 0, block)? {
            return Ok(Some(error(at, TextErrorKind::LongToken)));
        }
        if chunk.ends_file && span.end == chunk.text.len() {
            block.end_sentence()?;
            let is_line_open = !matches!(text.last(), None | Some(b'\n' | b'\r'));
            if is_line_open || !chunk.lines_are_documents {
                block.end_document()?;
            }
        }
    }
    Ok(None)
}
