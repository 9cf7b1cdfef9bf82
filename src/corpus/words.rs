//! Finds the words, and the marks between them, in a run of text that has no ASCII space.

use std::iter::from_fn;
use std::ops::Range;
use std::sync::LazyLock;

use icu_segmenter::options::WordBreakInvariantOptions;
use icu_segmenter::{WordSegmenter, WordSegmenterBorrowed};
use unicode_segmentation::UnicodeSegmentation;

/// The segmenter lists all of a stretch's words at once, in memory that is not checked.
const LONGEST_STRETCH: usize = 1 << 14;
/// `!!!` and `!!!!!!` say the same, and a rule drawn with dashes may have any length.
const MOST_REPEATS: usize = 3;
const LONGEST_MARK: usize = 16;

static DICTIONARIES: LazyLock<WordSegmenterBorrowed<'static>> =
    LazyLock::new(|| WordSegmenter::new_dictionary(WordBreakInvariantOptions::default()));

/// Thai, Lao, Myanmar, Khmer, Hiragana and Han, which Unicode's rules cut at every character.
fn is_unspaced(word: &str) -> bool {
    matches!(
        word.chars().next().map(u32::from),
        Some(
            0x0E00..=0x0EFF
            | 0x1000..=0x109F
            | 0x1780..=0x17FF
            | 0x3005..=0x3007
            | 0x3040..=0x309F
            | 0x3400..=0x9FFF
            | 0xF900..=0xFAFF
            | 0x20000..=0x3FFFF,
        )
    )
}

/// Where the words are, by Unicode's rules (UAX #29). With `dictionary`, ICU's lists of words
/// divide the scripts that have no spaces.
pub fn words(text: &str, dictionary: bool) -> impl Iterator<Item = Range<usize>> {
    let mut by_rule = text.unicode_word_indices().peekable();
    let mut by_dictionary = Vec::new().into_iter();
    from_fn(move || {
        by_dictionary.next().or_else(|| {
            let (start, word) = by_rule.next()?;
            let mut end = start + word.len();
            if !dictionary || !is_unspaced(word) {
                return Some(start..end);
            }
            while end - start < LONGEST_STRETCH
                && let Some((_, word)) = by_rule.next_if(|&(at, w)| at == end && is_unspaced(w))
            {
                end += word.len();
            }
            by_dictionary = look_up(text, start..end).into_iter();
            by_dictionary.next()
        })
    })
}

fn look_up(text: &str, stretch: Range<usize>) -> Vec<Range<usize>> {
    let mut end = stretch.start;
    let ends = DICTIONARIES.segment_str(&text[stretch.clone()]).map(|at| stretch.start + at);
    let words = ends.map(|next| std::mem::replace(&mut end, next)..next);
    words.filter(|word| text[word.clone()].contains(char::is_alphanumeric)).collect()
}

/// The tokens in what lies between two words. A run of ASCII punctuation is one, since it may be
/// an emoticon. Any other symbol or emoji stands alone.
pub fn marks(between: &str) -> impl Iterator<Item = Vec<u8>> {
    let is_punctuation = |symbol: &&str| symbol.bytes().all(|byte| byte.is_ascii_punctuation());
    let mut symbols = between.graphemes(true).filter(|symbol| is_visible(symbol)).peekable();
    from_fn(move || {
        let first = symbols.next()?;
        // U+FE0F asks for an emoji to be drawn in colour, and keyboards differ on sending it.
        let mut mark = first.trim_end_matches('\u{FE0F}').as_bytes().to_vec();
        while is_punctuation(&first)
            && let Some(next) = symbols.next_if(is_punctuation)
        {
            let next = next.as_bytes()[0];
            if mark.len() < LONGEST_MARK && !mark.ends_with(&[next; MOST_REPEATS]) {
                mark.push(next);
            }
        }
        Some(mark)
    })
}

fn is_visible(symbol: &str) -> bool {
    !symbol.starts_with(|first: char| {
        let is_format = matches!(
            first,
            '\u{AD}' | '\u{200B}'..='\u{200F}' | '\u{202A}'..='\u{202E}' | '\u{2060}'..='\u{206F}' | '\u{FE0F}' | '\u{FEFF}'
        );
        first.is_whitespace() || first.is_control() || is_format
    })
}
