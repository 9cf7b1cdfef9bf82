//! Every kind of source becomes one [`IdStream`]: a vocabulary, token ids, and the ends of
//! sentences and documents.
//!
//! 1. The [`encoder`] is given chunks of [`text`], lists of [`tokens`], an integer [`array`],
//!    or a [`column`] of records.
//! 2. Each is cut into blocks, and a thread numbers a block's words in a small table of its own.
//! 3. Only the block's distinct words go to the shared counter, which gives provisional ids.
//! 4. When all is read, the [`vocabulary`] is sorted by count and the ids are rewritten in place.

pub mod array;
mod block;
pub mod column;
mod counter;
pub mod encoder;
mod id_stream;
pub mod phrases;
pub mod selection;
pub mod term_frequencies;
pub mod text;
pub mod tokenizer;
pub mod tokens;
pub mod vocabulary;
pub(crate) mod word_table;
mod words;

pub use block::{BLOCK_BYTES, BLOCK_TOKENS};
pub use id_stream::{IdStream, IdStreamView};

/// The longest token, in bytes of UTF-8.
pub const MAX_TOKEN_BYTES: usize = 1 << 20;
/// How many bytes of each of a corpus's spill buffers stay in memory.
const RESIDENT_BYTES: usize = 1 << 20;
