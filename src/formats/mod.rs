//! The rows of other tools' vector files. Opening files and decoding keys is the Python layer's job.

mod binary;
pub mod fasttext;
pub mod keys;
pub mod print;
pub mod reader;
pub mod text;

pub const MAX_DIM: usize = 1 << 16;
pub const MAX_KEY_BYTES: usize = 1 << 20;

/// What is wrong with one row. The caller knows where the row is.
type Fault = String;

/// The start of some bytes from a file, fit for a message.
fn quoted(bytes: &[u8]) -> String {
    const SHOWN: usize = 40;
    let start = String::from_utf8_lossy(&bytes[..bytes.len().min(SHOWN)]);
    format!("{start:?}{}", if bytes.len() > SHOWN { "..." } else { "" })
}

fn key_too_long() -> Fault {
    format!("a key is longer than the limit of {MAX_KEY_BYTES} bytes")
}
