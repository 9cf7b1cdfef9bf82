//! Delimited text as columns. `csv_core` splits and unquotes the cells, but accepts any input, so
//! what would make it swallow rows is looked for here.

use std::ops::Range;

use csv_core::{ReadFieldResult, Reader, ReaderBuilder};
use memchr::{memchr, memchr_iter, memchr2, memmem};

use crate::error::Result;
use crate::keys::RawKeys;
use crate::memory::Buffer;

pub const MAX_CELLS: usize = 1 << 20;
const BOM: &[u8] = b"\xEF\xBB\xBF";

pub struct Dialect {
    /// A space stands for any run of spaces.
    pub separator: char,
    /// Whether quotation marks have a meaning.
    pub quoted: bool,
    /// Whether cells lose the spaces around them, outside any quotation marks.
    pub trim: bool,
    /// A row has at least this many cells, and only empty ones past `widest`.
    pub narrowest: usize,
    pub widest: usize,
    /// Rows of other widths are taken too.
    pub ragged: bool,
    /// A quoted cell that joins this many lines, which each look like a row, is a fault.
    pub suspect_lines: usize,
    /// The titles and the header, which are skipped wherever they recur. The header is last.
    pub headings: Vec<Vec<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// A quoted cell is not closed, or has a lone quotation mark inside.
    Quote,
    /// A quoted cell holds what look like whole rows.
    Swallowed,
    /// The row has this many cells.
    Width(usize),
    /// The header recurs with its names in another order.
    Reordered,
}

/// The rows up to the first fault, or up to one that the text holds only the start of.
#[derive(Default)]
pub struct Rows {
    /// The cells of each chosen place, or else all cells in one column.
    pub columns: Vec<RawKeys>,
    /// With no places chosen, the number of cells in each row.
    pub widths: Buffer<u32>,
    /// The line on which each row starts, from 0.
    pub lines: Buffer<u32>,
    /// The bytes and the lines that were read. A faulty row starts there.
    pub bytes_read: usize,
    pub lines_read: u32,
    pub fault: Option<Fault>,
    /// Whether a cell without quotation marks around it has one inside.
    pub has_bare_quote: bool,
}

/// Reads up to `most` rows from whole lines. Empty rows are skipped.
pub fn parse(
    text: &[u8],
    dialect: &Dialect,
    places: Option<&[usize]>,
    most: usize,
    is_last: bool,
) -> Result<Rows> {
    let columns = (0..places.map_or(1, <[usize]>::len)).map(|_| RawKeys::default());
    let mut rows = Rows { columns: columns.collect(), ..Rows::default() };
    let mut row = Row::new(text, dialect)?;
    while rows.bytes_read < text.len() && rows.lines.len() < most {
        let rest = &text[rows.bytes_read..];
        let length = match row.read(rest)? {
            Outcome::Whole(length) => length,
            Outcome::Open if !is_last => break,
            Outcome::Open => return Ok(Rows { fault: Some(Fault::Quote), ..rows }),
            Outcome::Faulty(fault) => return Ok(Rows { fault: Some(fault), ..rows }),
        };
        let raw = &rest[..length];
        if !row.is_empty(raw) && !row.is_heading() {
            rows.fault = row.fault(raw);
            if rows.fault.is_some() {
                break;
            }
            rows.push(&row, places)?;
        }
        rows.lines_read += if row.spans_lines { 1 + line_breaks(raw) } else { 1 };
        let ending = if rest[length..].starts_with(b"\r\n") { 2 } else { 1 };
        rows.bytes_read += rest.len().min(length + ending);
    }
    Ok(Rows { has_bare_quote: row.has_bare_quote, ..rows })
}

impl Rows {
    #[inline]
    fn push(&mut self, row: &Row, places: Option<&[usize]>) -> Result<()> {
        if let Some(places) = places {
            for (column, &place) in self.columns.iter_mut().zip(places) {
                column.push(row.cell(place))?;
            }
        } else {
            (0..row.cells.len()).try_for_each(|place| self.columns[0].push(row.cell(place)))?;
            self.widths.push(row.cells.len() as u32)?;
        }
        self.lines.push(self.lines_read)
    }
}

enum Outcome {
    /// The row has this many bytes, before its line ending.
    Whole(usize),
    /// The text ends inside a quoted cell.
    Open,
    Faulty(Fault),
}

/// The row that was read last.
struct Row<'a> {
    dialect: &'a Dialect,
    reader: Reader,
    has_quotes: bool,
    bytes: Buffer<u8>,
    cells: Buffer<Range<usize>>,
    spans_lines: bool,
    has_bare_quote: bool,
}

impl<'a> Row<'a> {
    fn new(text: &[u8], dialect: &'a Dialect) -> Result<Self> {
        let mut reader =
            ReaderBuilder::new().delimiter(dialect.separator as u8).quoting(dialect.quoted).build();
        // Its first call would drop a byte-order mark, which `read` does on every line.
        reader.read_field(b"\n", &mut [0]);
        Ok(Self {
            dialect,
            reader,
            has_quotes: dialect.quoted && memchr(b'"', text).is_some(),
            bytes: Buffer::zeros(text.len() + 1)?,
            cells: Buffer::new(),
            spans_lines: false,
            has_bare_quote: false,
        })
    }

    #[inline]
    fn read(&mut self, text: &[u8]) -> Result<Outcome> {
        let is_spaced = self.dialect.separator == ' ';
        let trims = self.dialect.trim || is_spaced;
        let (mut at, mut filled) = (if text.starts_with(BOM) { BOM.len() } else { 0 }, 0);
        self.cells.clear();
        self.spans_lines = false;
        loop {
            while trims && text.get(at) == Some(&b' ') {
                at += 1;
            }
            let is_at_end = matches!(text.get(at), None | Some(b'\n' | b'\r'));
            if is_at_end && self.cells.is_empty() {
                return Ok(Outcome::Whole(at));
            }
            let output = &mut self.bytes[filled..];
            let (mut result, mut taken, mut size) = (ReadFieldResult::InputEmpty, 0, 0);
            if at < text.len() {
                (result, taken, size) = self.reader.read_field(&text[at..], output);
            }
            if result == ReadFieldResult::InputEmpty {
                result = self.reader.read_field(b"\n", &mut output[size..]).0;
                taken += 1;
            }
            let ReadFieldResult::Field { record_end } = result else { return Ok(Outcome::Open) };
            let whole = &text[at..at + taken - 1];
            let raw = if trims { without_last_spaces(whole) } else { whole };
            size -= whole.len() - raw.len();
            if self.has_quotes && !self.check_quotes(raw) {
                return Ok(Outcome::Faulty(Fault::Quote));
            }
            if self.cells.len() == MAX_CELLS {
                return Ok(Outcome::Faulty(Fault::Width(MAX_CELLS)));
            }
            if !(is_spaced && is_at_end) {
                self.cells.push(filled..filled + size)?;
            }
            (at, filled) = (at + taken, filled + size);
            if record_end {
                return Ok(Outcome::Whole(at - 1));
            }
        }
    }

    /// Whether a cell that opens with a quotation mark ends with one, and doubles those inside.
    fn check_quotes(&mut self, raw: &[u8]) -> bool {
        let Some(rest) = raw.strip_prefix(b"\"") else {
            self.has_bare_quote = self.has_bare_quote || memchr(b'"', raw).is_some();
            return true;
        };
        let Some(inner) = rest.strip_suffix(b"\"") else { return false };
        self.spans_lines |= memchr2(b'\n', b'\r', inner).is_some();
        let mut marks = memchr_iter(b'"', inner);
        while let Some(first) = marks.next() {
            if marks.next() != Some(first + 1) {
                return false;
            }
        }
        true
    }

    /// Empty for a place past the row's end.
    #[inline]
    fn cell(&self, place: usize) -> &[u8] {
        self.cells.get(place).map_or(&[], |cell| &self.bytes[cell.clone()])
    }

    #[inline]
    fn is_blank_from(&self, first: usize) -> bool {
        (first..self.cells.len()).all(|place| self.cell(place).iter().all(u8::is_ascii_whitespace))
    }

    /// In a table of one column, `""` is how a writer tells a null from a blank line.
    #[inline]
    fn is_empty(&self, raw: &[u8]) -> bool {
        self.is_blank_from(0) && (self.dialect.widest != 1 || raw.is_empty())
    }

    #[inline]
    fn is_heading(&self) -> bool {
        self.dialect.headings.iter().any(|names| {
            let mut names_and_places = names.iter().zip(0..);
            names_and_places.all(|(name, place)| self.cell(place) == name.as_bytes())
                && self.is_blank_from(names.len())
        })
    }

    #[inline]
    fn fault(&self, raw: &[u8]) -> Option<Fault> {
        let Dialect { narrowest, widest, ragged, headings, .. } = self.dialect;
        if self.spans_lines && self.swallows_rows(raw) {
            return Some(Fault::Swallowed);
        }
        if *ragged {
            return None;
        }
        if self.cells.len() < *narrowest || !self.is_blank_from(*widest) {
            return Some(Fault::Width(self.cells.len()));
        }
        let holds =
            |name: &String| (0..self.cells.len()).any(|at| self.cell(at) == name.as_bytes());
        headings.last().is_some_and(|names| names.iter().all(holds)).then_some(Fault::Reordered)
    }

    /// Two stray quotation marks make a well-formed cell of the rows between them. Text that a
    /// writer has quoted shows itself by a doubled mark, or by a space after a comma.
    fn swallows_rows(&self, raw: &[u8]) -> bool {
        let Dialect { separator, narrowest, widest, suspect_lines, .. } = *self.dialect;
        let separator = separator as u8;
        let is_like_a_row = |line: &[u8]| {
            let width = memchr_iter(separator, line).count() + 1;
            (narrowest.max(2)..=widest).contains(&width) && line[0] != separator
        };
        let lines = || raw.split(|byte| matches!(byte, b'\n' | b'\r')).filter(|l| !l.is_empty());
        lines().all(is_like_a_row)
            && lines().count() >= suspect_lines
            && memmem::find(raw, b"\"\"").is_none()
            && (separator == b'\t' || memmem::find(raw, &[separator, b' ']).is_none())
    }
}

#[inline]
fn without_last_spaces(mut cell: &[u8]) -> &[u8] {
    while let [rest @ .., b' '] = cell {
        cell = rest;
    }
    cell
}

fn line_breaks(text: &[u8]) -> u32 {
    let lone_returns = memchr_iter(b'\r', text).filter(|&at| text.get(at + 1) != Some(&b'\n'));
    (memchr_iter(b'\n', text).count() + lone_returns.count()) as u32
}
