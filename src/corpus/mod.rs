//! Every kind of input becomes one stream of token ids and a counted vocabulary.
//!
//! Input is cut into blocks. A thread counts a block in a small table of its own, and then adds
//! only the block's distinct words to the shared [`counter`], which gives them provisional ids.
//! When all is read, the words are ranked and the ids are rewritten in place.

mod block;
pub mod counter;
pub mod encoder;
pub mod phrases;
pub mod ranking;
pub mod scratch;
pub mod table;
pub mod text;
pub mod tokens;

pub use block::{BLOCK_BYTES, BLOCK_TOKENS};

/// The longest token, in bytes of UTF-8.
pub const MAX_TOKEN_BYTES: usize = 1 << 20;
