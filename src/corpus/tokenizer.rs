//! Splits UTF-8 text into tokens and sentences.

use std::borrow::Cow;
use std::str::Utf8Chunk;

use unicode_normalization::char::is_combining_mark;
use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};
use unicode_segmentation::UnicodeSegmentation;

use super::MAX_TOKEN_BYTES;
use super::block::Block;
use super::word_table::Word;
use super::words::{marks, words};
use crate::error::Result;
use crate::keys::RawKeys;
use crate::memory;

/// Folding a longer run than this takes more memory than may go unchecked.
const SHORT_RUN: usize = 1 << 12;
/// A word of up to this many bytes is folded on the stack.
const SHORT_WORD: usize = 32;

/// What becomes of a run of text between two spaces. All but the first rule give NFC.
#[derive(Clone, Copy, PartialEq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Rule {
    /// It is a token.
    Whitespace,
    /// It is split at Unicode word boundaries, and punctuation is dropped.
    Words,
    /// As `Words`, but a hyphen between two words joins them.
    Hyphenated,
    /// It is a token, less the punctuation at its ends.
    Segmented,
    /// As `Words`, but punctuation, emoticons and emoji are tokens too.
    Punctuated,
}

/// What ends a sentence, beside the end of a file or a record.
#[derive(Clone, Copy, PartialEq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Boundary {
    Line,
    /// A blank line.
    Paragraph,
    File,
    /// Unicode's sentence boundaries, of which a line break is one.
    Sentence,
}

#[derive(Clone, Copy)]
pub struct Tokenizer {
    pub rule: Rule,
    pub lowercase: bool,
    pub boundary: Boundary,
    /// Whether dictionaries find the words of scripts without spaces. Otherwise each of their
    /// characters is a word.
    pub dictionary: bool,
}

#[inline(always)]
pub fn is_space(byte: u8) -> bool {
    (byte == b' ') | (byte.wrapping_sub(b'\t') < 5)
}

/// Bit i says whether byte i is whitespace. The loop compiles to vector comparisons.
#[inline(always)]
pub fn space_mask(bytes: &[u8; 64]) -> u64 {
    let mut flags = [0; 64];
    for at in 0..64 {
        flags[at] = u8::from(is_space(bytes[at]));
    }
    flags.as_chunks::<8>().0.iter().enumerate().fold(0, |mask, (at, &eight)| {
        mask | (u64::from_le_bytes(eight).wrapping_mul(0x0102_0408_1020_4080) >> 56) << (8 * at)
    })
}

impl Boundary {
    /// Whether the text before `at` and the text from it can be split apart.
    ///
    /// A cut at a token's end divides neither a token nor a run of line breaks. Unicode's rules
    /// for sentences look past spaces and punctuation, but never past a letter or a line break.
    #[inline]
    fn may_cut(self, text: &[u8], at: usize) -> bool {
        let follows_letter = || {
            let last = text[at.saturating_sub(4)..at].utf8_chunks().last();
            let last = last.filter(|chunk| chunk.invalid().is_empty());
            last.and_then(|chunk| chunk.valid().chars().last())
                .is_some_and(|letter| letter.is_alphabetic() && !is_combining_mark(letter))
        };
        !is_space(text[at - 1])
            && is_space(text[at])
            && (self != Self::Sentence || is_line_next(&text[at..]) || follows_letter())
    }

    pub fn last_cut(self, text: &[u8]) -> Option<usize> {
        (1..text.len()).rfind(|&at| self.may_cut(text, at))
    }
}

/// Whether a line break comes before the next token.
fn is_line_next(text: &[u8]) -> bool {
    text.iter().take_while(|&&byte| is_space(byte)).any(|&byte| byte == b'\n' || byte == b'\r')
}

/// Where Unicode's rules start a sentence, other than at 0.
pub fn sentence_starts(text: &[u8]) -> impl Iterator<Item = usize> {
    let mut end = 0;
    text.utf8_chunks().flat_map(move |chunk| {
        let start = end;
        end += chunk.valid().len() + chunk.invalid().len();
        chunk
            .valid()
            .split_sentence_bound_indices()
            .map(move |(at, _)| start + at)
            .filter(move |&at| at > start)
    })
}

/// As Python's `str.lower`. Bytes that are not UTF-8 are left as they are.
pub fn lowercase(text: &[u8]) -> Vec<u8> {
    if let Ok(text) = str::from_utf8(text) {
        return text.to_lowercase().into_bytes();
    }
    let lower =
        |chunk: Utf8Chunk| [chunk.valid().to_lowercase().as_bytes(), chunk.invalid()].concat();
    text.utf8_chunks().flat_map(lower).collect()
}

/// Checks for room to lowercase and normalize a run, which the libraries cannot fail to do.
#[inline]
pub(super) fn require_room_to_fold(run: &[u8]) -> Result<()> {
    // Each step can lengthen the text, in a string that grows by doubling.
    if run.len() > SHORT_RUN { memory::require(8 * run.len()) } else { Ok(()) }
}

/// Receives what a tokenizer finds.
pub trait TokenSink {
    /// The token is the first `length` bytes of `text`.
    fn token(&mut self, text: &[u8], length: usize) -> Result<()>;

    fn end_sentence(&mut self) -> Result<()> {
        Ok(())
    }

    fn end_line(&mut self) -> Result<()> {
        Ok(())
    }
}

impl TokenSink for Block {
    #[inline(always)]
    fn token(&mut self, text: &[u8], length: usize) -> Result<()> {
        self.push(Word::prefix(text, length))
    }

    fn end_sentence(&mut self) -> Result<()> {
        Block::end_sentence(self)
    }

    #[inline]
    fn end_line(&mut self) -> Result<()> {
        if self.lines_are_documents { self.end_document() } else { Ok(()) }
    }
}

impl TokenSink for RawKeys {
    fn token(&mut self, text: &[u8], length: usize) -> Result<()> {
        self.push(&text[..length])
    }
}

impl Tokenizer {
    /// The first place after `at` where the text may be cut, or its end.
    pub(super) fn next_cut(&self, text: &[u8], at: usize) -> usize {
        (at + 1..text.len()).find(|&at| self.boundary.may_cut(text, at)).unwrap_or(text.len())
    }

    /// Whether this many line breaks between two tokens end a sentence.
    #[inline(always)]
    pub(super) fn ends_sentence(&self, breaks: usize) -> bool {
        match self.boundary {
            Boundary::Line | Boundary::Sentence => breaks >= 1,
            Boundary::Paragraph => breaks >= 2,
            Boundary::File => false,
        }
    }

    /// Stops at a token that is too long, and returns its offset. `breaks` counts the line breaks
    /// since the last token.
    pub fn split(
        &self,
        text: &[u8],
        breaks: &mut usize,
        sink: &mut impl TokenSink,
    ) -> Result<Option<usize>> {
        let mut start = 0;
        if self.boundary == Boundary::Sentence {
            for next in sentence_starts(text) {
                if let Some(at) = self.split_lines(&text[start..next], breaks, sink)? {
                    return Ok(Some(start + at));
                }
                sink.end_sentence()?;
                start = next;
            }
        }
        Ok(self.split_lines(&text[start..], breaks, sink)?.map(|at| start + at))
    }

    fn split_lines(
        &self,
        bytes: &[u8],
        line_breaks: &mut usize,
        sink: &mut impl TokenSink,
    ) -> Result<Option<usize>> {
        let (whole, rest) = bytes.as_chunks::<64>();
        // Spaces after the text end its last token.
        let mut last = [b' '; 64];
        last[..rest.len()].copy_from_slice(rest);

        let plain = self.rule == Rule::Whitespace && !self.lowercase;
        let (mut start, mut breaks) = (0, *line_breaks);
        for index in 0..=whole.len() {
            let mut spaces = space_mask(whole.get(index).unwrap_or(&last));
            while spaces != 0 {
                let end = 64 * index + spaces.trailing_zeros() as usize;
                spaces &= spaces - 1;
                // Files that were joined have byte-order marks in the middle too.
                if end > start && matches!(bytes[start..], [0xEF, 0xBB, 0xBF, ..]) {
                    start += 3;
                }
                if end > start {
                    breaks = 0;
                    if plain && end - start <= MAX_TOKEN_BYTES {
                        sink.token(&bytes[start..], end - start)?;
                    } else if !self.split_run(&bytes[start..], end - start, sink)? {
                        return Ok(Some(start));
                    }
                }
                start = end + 1;
                let byte = bytes.get(end);
                if byte == Some(&b'\n') || byte == Some(&b'\r') && bytes.get(start) != Some(&b'\n')
                {
                    breaks += 1;
                    if self.ends_sentence(breaks) {
                        sink.end_sentence()?;
                    }
                    sink.end_line()?;
                }
            }
        }
        *line_breaks = breaks;
        Ok(None)
    }

    /// Folds and splits the `length` bytes between two spaces. False if a token is too long.
    fn split_run(&self, text: &[u8], length: usize, sink: &mut impl TokenSink) -> Result<bool> {
        let run = &text[..length];
        let is_final = |&byte: &u8| match byte {
            b'A'..=b'Z' => !self.lowercase,
            b'a'..=b'z' | b'0'..=b'9' => true,
            _ => byte.is_ascii() && self.rule == Rule::Whitespace,
        };
        let mut emit = |text: &[u8], length: usize| match length {
            ..=MAX_TOKEN_BYTES => sink.token(text, length).map(|()| true),
            _ => Ok(false),
        };
        if run.iter().all(is_final) {
            return emit(text, length);
        }
        // Most of the rest of English prose is a word with a capital, or with a mark after it.
        let (word, mark) = match run {
            [word @ .., b',' | b'.' | b'?'] if self.rule != Rule::Whitespace => {
                (word, usize::from(self.rule == Rule::Punctuated))
            }
            _ => (run, 0),
        };
        if (1..=SHORT_WORD).contains(&word.len()) && word.iter().all(u8::is_ascii_alphanumeric) {
            let mut folded = [0; SHORT_WORD];
            folded[..word.len()].copy_from_slice(word);
            if self.lowercase {
                folded.make_ascii_lowercase();
            }
            emit(&folded, word.len())?;
            return if mark == 0 { Ok(true) } else { emit(&text[word.len()..], mark) };
        }
        require_room_to_fold(run)?;
        let run = if self.lowercase { Cow::Owned(lowercase(run)) } else { Cow::Borrowed(run) };
        if self.rule == Rule::Whitespace {
            return emit(&run, run.len());
        }
        for mut valid in run.utf8_chunks().map(|chunk| Cow::Borrowed(chunk.valid())) {
            if !valid.is_ascii() && is_nfc_quick(valid.chars()) != IsNormalized::Yes {
                valid = valid.nfc().collect();
            }
            // Spaces have found a segmented text's words already.
            let dictionary = self.dictionary && self.rule != Rule::Segmented;
            let (mut words, mut done) = (words(&valid, dictionary).peekable(), 0);
            loop {
                let word = words.next();
                if self.rule == Rule::Punctuated {
                    let end = word.as_ref().map_or(valid.len(), |word| word.start);
                    for mark in marks(&valid[done..end]) {
                        if !emit(&mark, mark.len())? {
                            return Ok(false);
                        }
                    }
                }
                let Some(word) = word else { break };
                done = word.end;
                while let Some(next) = words.next_if(|next| self.joins(&valid[done..next.start])) {
                    done = next.end;
                }
                if !emit(&valid.as_bytes()[word.start..], done - word.start)? {
                    return Ok(false);
                }
            }
        }
        Ok(true)
    }

    /// Whether two Unicode words with this between them are one token.
    #[inline]
    fn joins(&self, between: &str) -> bool {
        match self.rule {
            Rule::Whitespace | Rule::Words | Rule::Punctuated => false,
            Rule::Hyphenated => matches!(between, "-" | "\u{2010}" | "\u{2011}"),
            // ASCII spaces never get here, but ideographic ones do.
            Rule::Segmented => !between.contains(char::is_whitespace),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mask_marks_ascii_whitespace_alone() {
        for byte in 0..=255u8 {
            let mut bytes = [b'x'; 64];
            bytes[usize::from(byte) % 64] = byte;
            let expected = u64::from(b" \t\n\x0B\x0C\r".contains(&byte)) << (byte % 64);
            assert_eq!(space_mask(&bytes), expected, "byte {byte}");
        }
    }
}
