//! Which tokens of a new text a classifier takes.

use std::iter::from_fn;

use memchr::memmem::Finder;

use super::bags::Bags;
use super::features::END_OF_TEXT;
use crate::corpus::tokenizer::{Tokenizer, is_space};
use crate::corpus::word_table::{Word, WordTable};
use crate::error::Result;
use crate::keys::Keys;

const BYTE_ORDER_MARK: &[u8] = "\u{FEFF}".as_bytes();

pub struct Splitting {
    /// None is fastText's way: whitespace and NUL divide tokens, and a `</s>` ends the text.
    tokenizer: Option<Tokenizer>,
    /// Marks a word as a label, which is no part of its text.
    label_prefix: Finder<'static>,
    end_mark: Finder<'static>,
    /// Stop words, and labels that have no prefix.
    dropped: WordTable,
}

impl Splitting {
    pub fn new(tokenizer: Option<Tokenizer>, label_prefix: &[u8], words: Keys) -> Result<Self> {
        let mut dropped = WordTable::default();
        (0..words.count())
            .try_for_each(|at| dropped.intern(Word::new(words.get(at)?)).map(drop))?;
        let label_prefix = Finder::new(label_prefix).into_owned();
        Ok(Self { tokenizer, label_prefix, end_mark: Finder::new(END_OF_TEXT), dropped })
    }

    /// Gives the tokens to `bags`, and says whether an end mark cut the text short.
    pub fn split<'f>(&'f self, text: &[u8], bags: &mut Bags<'f>) -> Result<bool> {
        bags.dropped = (self.dropped.len() > 0).then_some(&self.dropped);
        let mut take = |text| {
            between_labels(text, &self.label_prefix)
                .try_for_each(|part| bags.split(self.tokenizer, part))
        };
        if self.tokenizer.is_some() {
            return take(text).map(|()| false);
        }
        let divides = |at: usize| text.get(at).is_none_or(|&byte| is_space(byte) || byte == 0);
        let is_token = |&at: &usize| divides(at.wrapping_sub(1)) && divides(at + END_OF_TEXT.len());
        let mark = self.end_mark.find_iter(text).find(is_token);
        let (text, mut start) = (&text[..mark.unwrap_or(text.len())], 0);
        for end in memchr::memchr_iter(0, text).chain([text.len()]) {
            take(&text[start..end])?;
            start = end + 1;
        }
        Ok(mark.is_some())
    }
}

/// The parts of a text around the words that start with the prefix.
fn between_labels<'t>(text: &'t [u8], prefix: &Finder) -> impl Iterator<Item = &'t [u8]> {
    let mut rest = Some(text);
    from_fn(move || {
        let (text, mut from) = (rest.take()?, 0);
        while let Some(start) = text.get(from..).and_then(|after| prefix.find(after)) {
            let (before, label) = text.split_at(from + start);
            if before.last().is_none_or(|&byte| is_space(byte)) || before.ends_with(BYTE_ORDER_MARK)
            {
                let name = &label[prefix.needle().len()..];
                rest = name.iter().position(|&byte| is_space(byte)).map(|end| &name[end..]);
                return Some(before);
            }
            from += start + 1;
        }
        Some(text)
    })
}
