//! Lists of tokens as a source: copied by one thread, to be counted by many.

use super::block::{BLOCK_BYTES, BLOCK_TOKENS, Block};
use super::tokenizer;
use super::word_table::Word;
use crate::error::Result;
use crate::memory::Buffer;

/// These stand among the lengths of tokens.
const END_OF_SENTENCE: u32 = u32::MAX;
const END_OF_DOCUMENT: u32 = u32::MAX - 1;

/// One block's tokens, end to end.
#[derive(Default)]
pub struct TokenChunk {
    bytes: Buffer<u8>,
    lengths: Buffer<u32>,
}

impl TokenChunk {
    /// A chunk that will seldom have to grow before it is full.
    pub fn with_room() -> Result<Self> {
        let bytes = Buffer::with_capacity(BLOCK_BYTES + 64)?;
        Ok(Self { bytes, lengths: Buffer::with_capacity(BLOCK_TOKENS + 1)? })
    }

    #[inline]
    pub fn push(&mut self, token: &[u8]) -> Result<()> {
        self.bytes.extend_from_slice(token)?;
        self.lengths.push(token.len() as u32)
    }

    pub fn end_sentence(&mut self) -> Result<()> {
        self.lengths.push(END_OF_SENTENCE)
    }

    pub fn end_document(&mut self) -> Result<()> {
        self.lengths.push(END_OF_DOCUMENT)
    }

    pub fn is_empty(&self) -> bool {
        self.lengths.is_empty()
    }

    #[inline]
    pub fn is_full(&self) -> bool {
        self.bytes.len() >= BLOCK_BYTES || self.lengths.len() >= BLOCK_TOKENS
    }

    pub(super) fn fill(&self, lowercase: bool, block: &mut Block) -> Result<()> {
        let mut rest = &self.bytes[..];
        for &length in &self.lengths {
            match length {
                END_OF_SENTENCE => block.end_sentence()?,
                END_OF_DOCUMENT => block.end_document()?,
                _ => {
                    push(rest, length as usize, lowercase, block)?;
                    rest = &rest[length as usize..];
                }
            }
        }
        Ok(())
    }
}

/// Adds the first `length` bytes of `text` as one token, whatever they hold.
#[inline(always)]
pub(super) fn push(text: &[u8], length: usize, lowercase: bool, block: &mut Block) -> Result<()> {
    let token = &text[..length];
    if lowercase && token.iter().any(|b| b.is_ascii_uppercase() || !b.is_ascii()) {
        tokenizer::require_room_to_fold(token)?;
        block.push(Word::new(&tokenizer::lowercase(token)))
    } else {
        block.push(Word::prefix(text, length))
    }
}
