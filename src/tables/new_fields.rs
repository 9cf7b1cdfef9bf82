//! Adds fields to records of JSON Lines, and leaves every byte of their own fields as it was.

use crate::error::{Error, Result};
use crate::keys::Keys;
use crate::memory::Buffer;

pub struct NewField<'a> {
    /// As JSON, in its quotation marks.
    pub key: &'a str,
    /// The JSON that each number stands for. Without it, the numbers themselves are written.
    pub choices: Option<Keys<'a>>,
}

/// The records that begin at `starts`, which have been parsed, each with its row of `values`.
/// A value that is not finite is a null.
pub fn with_new_fields(
    text: &[u8],
    starts: &[u64],
    fields: &[NewField],
    values: &[f64],
) -> Result<Buffer<u8>> {
    let mut lines = Buffer::with_capacity(text.len() + 48 * values.len())?;
    let mut digits = ryu::Buffer::new();
    for (&start, values) in starts.iter().zip(values.chunks_exact(fields.len())) {
        let rest = text.get(start as usize..).unwrap_or_default();
        let line = &rest[..memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len())];
        let line = line.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(line).trim_ascii_end();
        let Some(open) = line.strip_suffix(b"}").map(<[u8]>::trim_ascii_end) else {
            return Err(Error::Invalid(format!("no JSON object starts at byte {start}")));
        };
        lines.extend_from_slice(open)?;
        let mut comma: &[u8] = if open.ends_with(b"{") { b"" } else { b"," };
        for (field, &value) in fields.iter().zip(values) {
            let json = match field.choices {
                _ if !value.is_finite() => b"null",
                Some(choices) => choices.get(value as usize)?,
                None => digits.format_finite(value).as_bytes(),
            };
            for part in [comma, field.key.as_bytes(), b":", json] {
                lines.extend_from_slice(part)?;
            }
            comma = b",";
        }
        lines.extend_from_slice(b"}\n")?;
    }
    Ok(lines)
}
