//! Character n-grams and their buckets, bit for bit as fastText finds them.

use crate::error::Result;
use crate::memory::Buffer;

/// A word of up to this many bytes is put between its brackets on the stack.
const SHORT_WORD: usize = 62;
const EMPTY_HASH: u32 = 2_166_136_261;

/// Which n-grams a word has, and how many buckets they are hashed into.
#[derive(Clone, Copy, Debug)]
pub struct Ngrams {
    pub min_n: usize,
    pub max_n: usize,
    pub buckets: u32,
}

/// 32-bit FNV-1a, except that fastText sign-extends each byte.
pub fn hash(bytes: &[u8]) -> u32 {
    bytes.iter().copied().fold(EMPTY_HASH, extended)
}

#[inline(always)]
fn extended(hash: u32, byte: u8) -> u32 {
    (hash ^ byte as i8 as u32).wrapping_mul(16_777_619)
}

impl Ngrams {
    /// Calls `visit` with each n-gram of `<word>` and its bucket, by start and then by length.
    #[inline]
    pub fn for_each(
        &self,
        word: &[u8],
        mut visit: impl FnMut(&[u8], u32) -> Result<()>,
    ) -> Result<()> {
        let (mut short, mut long, size) = ([b'>'; SHORT_WORD + 2], Buffer::new(), word.len() + 2);
        if word.len() > SHORT_WORD {
            long.resize(size, b'>')?;
        }
        let wrapped = short.get_mut(..size).unwrap_or(&mut long);
        wrapped[0] = b'<';
        wrapped[1..size - 1].copy_from_slice(word);
        // The remainder by two multiplications (Lemire, Kaser and Kurz, 2019).
        let inverse = (u64::MAX / u64::from(self.buckets.max(1))).wrapping_add(1);
        let bucket = |hash: u32| {
            ((u128::from(inverse.wrapping_mul(hash.into())) * u128::from(self.buckets)) >> 64)
                as u32
        };
        let is_inside_character =
            |at: usize| wrapped.get(at).is_some_and(|byte| byte & 0xC0 == 0x80);
        for start in (0..size).filter(|&at| !is_inside_character(at)) {
            // Each n-gram's hash goes on from that of the one before.
            let (mut hash, mut characters) = (EMPTY_HASH, 0);
            for end in start + 1..size + 1 {
                hash = extended(hash, wrapped[end - 1]);
                if is_inside_character(end) {
                    continue;
                }
                characters += 1;
                let lone_bracket = end == 1 || start + 1 == size;
                if (self.min_n..=self.max_n).contains(&characters) && !lone_bracket {
                    visit(&wrapped[start..end], bucket(hash))?;
                }
                if characters >= self.max_n {
                    break;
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
            .for_each(word.as_bytes(), |ngram, bucket| {
                assert_eq!(bucket, hash(ngram) % 10);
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
        for length in SHORT_WORD - 1..SHORT_WORD + 3 {
            let word = "a".repeat(length);
            assert_eq!(ngrams(&word, length + 2, 255), [format!("<{word}>")]);
        }
    }
}
