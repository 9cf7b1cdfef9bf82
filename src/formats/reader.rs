//! Collects rows from blocks cut anywhere. Memory grows with the rows read, never with a header.

use super::{Fault, MAX_DIM, MAX_KEY_BYTES, binary, key_too_long, text};
use crate::error::{Error, Result};
use crate::keys::RawKeys;
use crate::memory::Buffer;

const MAX_LINE_BYTES: usize = MAX_KEY_BYTES + 128 * MAX_DIM;

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    Text,
    Binary,
}

#[derive(Default)]
pub struct Rows {
    pub keys: RawKeys,
    pub values: Buffer<f32>,
    /// Where each row starts: a line of text, or a byte of a binary file.
    pub places: Buffer<u64>,
}

pub struct RowReader {
    layout: Layout,
    dim: usize,
    limit: usize,
    place: u64,
    /// The start of a row that the last block cut.
    pending: Buffer<u8>,
    rows: Rows,
}

impl RowReader {
    /// `place` is the line or byte at which the first block starts.
    pub fn new(layout: Layout, dim: usize, limit: usize, place: u64) -> Result<Self> {
        let reader =
            Self { layout, dim, limit, place, pending: Buffer::new(), rows: Rows::default() };
        if !(1..=MAX_DIM).contains(&dim) {
            return Err(reader.error(format!("the dimension must be 1 to {MAX_DIM}, not {dim}")));
        }
        Ok(reader)
    }

    pub fn dim(&self) -> usize {
        self.dim
    }

    pub fn wants_more(&self) -> bool {
        self.rows.places.len() < self.limit
    }

    pub fn feed(&mut self, block: &[u8]) -> Result<()> {
        let mut bytes = std::mem::take(&mut self.pending);
        bytes.extend_from_slice(block)?;
        let mut used = 0;
        while self.wants_more() {
            let taken = match self.layout {
                Layout::Text => self.take_line(&bytes[used..]),
                Layout::Binary => self.take_binary_row(&bytes[used..]),
            };
            match taken.map_err(|error| self.explain(error))? {
                0 => break,
                length => used += length,
            }
        }
        bytes.drain(..used);
        self.pending = bytes;
        Ok(())
    }

    /// Ends the file, and leaves the reader empty.
    pub fn finish(&mut self) -> Result<Rows> {
        if self.layout == Layout::Text {
            self.feed(b"\n")?;
        } else if self.wants_more() && !self.pending.trim_ascii().is_empty() {
            let row = self.rows.places.len() + 1;
            return Err(self.error(format!("the file ends in the middle of row {row}")));
        }
        self.rows.values.shrink_to_fit();
        Ok(std::mem::take(&mut self.rows))
    }

    /// Returns the bytes used, which are none if the line is not whole yet.
    fn take_line(&mut self, bytes: &[u8]) -> Result<usize> {
        let Some(end) = memchr::memchr(b'\n', bytes) else {
            let too_long = || format!("the line is longer than {MAX_LINE_BYTES} bytes");
            return if bytes.len() > MAX_LINE_BYTES { Err(self.error(too_long())) } else { Ok(0) };
        };
        let line = text::trim_end(&bytes[..end]);
        if !line.is_empty() {
            let key = text::parse_row(line, self.new_row()?).map_err(|fault| self.error(fault))?;
            self.name_row(key)?;
        }
        self.place += 1;
        Ok(end + 1)
    }

    fn take_binary_row(&mut self, bytes: &[u8]) -> Result<usize> {
        // word2vec.c ends each row with a newline, and gensim does not.
        let length = if let [b'\n' | b'\r', ..] = bytes {
            1
        } else if let Some(length) =
            binary::row_length(bytes, self.dim).map_err(|fault| self.error(fault))?
        {
            let key = binary::parse_row(&bytes[..length], self.new_row()?)
                .map_err(|fault| self.error(fault))?;
            self.name_row(key)?;
            length
        } else {
            0
        };
        self.place += length as u64;
        Ok(length)
    }

    fn new_row(&mut self) -> Result<&mut [f32]> {
        let start = self.rows.places.len() * self.dim;
        self.rows.values.resize(start + self.dim, 0.0)?;
        Ok(&mut self.rows.values[start..])
    }

    fn name_row(&mut self, key: &[u8]) -> Result<()> {
        if key.len() > MAX_KEY_BYTES {
            return Err(self.error(key_too_long()));
        }
        self.rows.keys.push(key)?;
        self.rows.places.push(self.place)
    }

    /// Adds the remedy to a lack of memory.
    fn explain(&self, error: Error) -> Error {
        let Error::Memory(why) = error else { return error };
        Error::Memory(format!("{why}, after {} rows; limit= reads fewer", self.rows.places.len()))
    }

    fn error(&self, fault: Fault) -> Error {
        let unit = if self.layout == Layout::Text { "line" } else { "byte" };
        Error::Invalid(format!("{unit} {}: {fault}", self.place))
    }
}

#[cfg(test)]
mod tests {
    use super::super::print;
    use super::*;

    #[test]
    fn blocks_may_be_cut_anywhere() {
        let keys: [&[u8]; 3] = [b"cat", "\u{85}".as_bytes(), b"7"];
        let values = [0.1, -2e-30, 3.0, f32::MAX, f32::from_le_bytes(*b"\n \n "), 0.0];
        for (layout, file) in [
            (Layout::Text, print::text_rows(Some(&keys), &values, 2, b' ').unwrap()),
            (Layout::Binary, print::binary_rows(&keys, &values, 2).unwrap()),
        ] {
            for size in 1..=file.len() {
                let mut reader = RowReader::new(layout, 2, usize::MAX, 0).unwrap();
                file.chunks(size).for_each(|block| reader.feed(block).unwrap());
                let rows = reader.finish().unwrap();
                assert_eq!((&*rows.keys.bytes, &*rows.values), (&*keys.concat(), &values[..]));
            }
        }
    }
}
