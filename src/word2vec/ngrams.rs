//! Character n-grams and their buckets, bit for bit as fastText finds them.

use crate::error::Result;
use crate::memory;

/// A longer word takes more memory to split than may go unchecked.
const SHORT_WORD: usize = 1 << 12;

/// Which n-grams a word has, and how many buckets they are hashed into.
#[derive(Clone, Copy, Debug)]
pub struct Ngrams {
    pub min_n: usize,
    pub max_n: usize,
    pub buckets: u32,
}

/// 32-bit FNV-1a, except that fastText sign-extends each byte.
pub fn hash(bytes: &[u8]) -> u32 {
    bytes
        .iter()
        .fold(2_166_136_261, |hash, &byte| (hash ^ byte as i8 as u32).wrapping_mul(16_777_619))
}

impl Ngrams {
    /// Calls `visit` with each n-gram of `<word>` and its bucket, by start and then by length.
    pub fn for_each(
        &self,
        word: &[u8],
        mut visit: impl FnMut(&[u8], u32) -> Result<()>,
    ) -> Result<()> {
        if word.len() > SHORT_WORD {
            // A copy, and a bound for each byte in a vector that grows by doubling.
            memory::require(word.len() * (1 + 2 * size_of::<usize>()))?;
        }
        let wrapped = [b"<", word, b">"].concat();
        let starts_character = |&at: &usize| wrapped.get(at).is_none_or(|byte| byte & 0xC0 != 0x80);
        let bounds: Vec<usize> = (0..=wrapped.len()).filter(starts_character).collect();
        for (first, &start) in bounds.iter().enumerate() {
            for &end in bounds[first..].iter().take(self.max_n + 1).skip(self.min_n.max(1)) {
                let lone_bracket = end == 1 || start + 1 == wrapped.len();
                if !lone_bracket {
                    let ngram = &wrapped[start..end];
                    visit(ngram, hash(ngram) % self.buckets)?;
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ngrams(word: &str, min_n: usize, max_n: usize) -> Vec<String> {
        let mut found = Vec::new();
        Ngrams { min_n, max_n, buckets: 10 }
            .for_each(word.as_bytes(), |ngram, _| {
                found.push(String::from_utf8(ngram.to_vec()).unwrap());
                Ok(())
            })
            .unwrap();
        found
    }

    #[test]
    fn hashes_are_fasttexts() {
        for (text, expected) in [
            ("<th", 1619151151),
            ("ing>", 1622590751),
            ("é", 1023043777),
            ("<те", 1475609403),
            ("日本語", 308035559),
            ("🚑>", 201814969),
        ] {
            assert_eq!(hash(text.as_bytes()), expected, "{text}");
        }
    }

    #[test]
    fn ngrams_count_characters_and_omit_lone_brackets() {
        assert_eq!(ngrams("apple", 3, 3), ["<ap", "app", "ppl", "ple", "le>"]);
        assert_eq!(ngrams("яд", 1, 4), ["<я", "<яд", "<яд>", "я", "яд", "яд>", "д", "д>"]);
    }
}
