//! Passes text, token lists, arrays and columns from Python to the encoder.

use numpy::PyReadonlyArray1;
use pyo3::exceptions::{PyMemoryError, PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyList, PyString};

use super::columns::ColumnArrays;
use super::id_stream::{self, IdStreamArrays};
use super::phrases::PhraseTable;
use crate::corpus::array::ArrayChunk;
use crate::corpus::column::{self, ColumnReader, kind};
use crate::corpus::encoder;
use crate::corpus::phrases::PhraseJoiner;
use crate::corpus::text::{TextChunk, TextError, TextErrorKind};
use crate::corpus::tokenizer::Tokenizer;
use crate::corpus::tokens::TokenChunk;
use crate::corpus::vocabulary::Pruning;
use crate::corpus::{BLOCK_BYTES, BLOCK_TOKENS, MAX_TOKEN_BYTES};
use crate::memory::Buffer;
use crate::python::arrays::int64;
use crate::python::strings::to_utf8;
use crate::python::supervise::{Resources, supervise};

#[derive(FromPyObject)]
enum Padding {
    Integer(i64),
    Text(String),
}

/// No step starts more threads than it has blocks, so that a small corpus is quick on any machine.
#[pyclass(module = "wordvec_rs._core")]
pub struct Encoder {
    encoder: Option<encoder::Encoder>,
    /// Tokens from lists wait here until there is a chunk for each block.
    full_chunks: Vec<TokenChunk>,
    open_chunk: TokenChunk,
    tokenizer: Tokenizer,
    padding: Option<Padding>,
    workers: usize,
    blocks_at_once: usize,
    /// Unknown until the first token.
    is_text: Option<bool>,
    /// Hears of the tokens that come from anything but text and columns.
    advance: Py<PyAny>,
}

#[pymethods]
impl Encoder {
    #[new]
    fn new(
        tokenizer: Tokenizer,
        padding: Option<Padding>,
        resources: Resources,
        advance: Py<PyAny>,
    ) -> PyResult<Self> {
        let Resources { workers, memory_limit, temp_dir } = resources;
        let encoder = encoder::Encoder::new(workers, memory_limit, &temp_dir);
        Ok(Self {
            blocks_at_once: encoder.blocks_at_once,
            encoder: Some(encoder),
            full_chunks: Vec::new(),
            open_chunk: TokenChunk::default(),
            tokenizer,
            padding,
            workers,
            is_text: None,
            advance,
        })
    }

    /// How much text keeps every thread busy.
    #[getter]
    fn batch_bytes(&self) -> usize {
        self.blocks_at_once * BLOCK_BYTES
    }

    #[getter]
    fn batch_tokens(&self) -> usize {
        self.blocks_at_once * BLOCK_TOKENS
    }

    fn add_stop_word(&mut self, word: &[u8]) -> PyResult<()> {
        Ok(unfinished(self.encoder.as_mut())?.add_stop_word(word)?)
    }

    /// How many documents have been added.
    fn documents(&mut self, py: Python<'_>) -> PyResult<usize> {
        self.flush(py)?;
        Ok(unfinished(self.encoder.as_ref())?.documents())
    }

    fn add_text(&mut self, py: Python<'_>, chunks: Vec<Text>, strict: bool) -> PyResult<Added> {
        self.flush(py)?;
        let chunks: Vec<_> = chunks.iter().map(Text::view).collect::<PyResult<_>>()?;
        let bytes: usize = chunks.iter().map(|chunk| chunk.text.len()).sum();
        let (workers, tokenizer) = (self.workers.min(bytes.div_ceil(BLOCK_BYTES)), self.tokenizer);
        let encoder = unfinished(self.encoder.as_mut())?;
        let before = encoder.tokens;
        let error = supervise(py, workers, None, |pool| {
            encoder.add_text(&chunks, tokenizer, strict, pool)
        })?;
        let tokens = encoder.tokens - before;
        if tokens > 0 && !self.admits(true) {
            return Err(PyTypeError::new_err(format!("text follows integer tokens; {ONE_KIND}")));
        }
        Ok(added(tokens, error))
    }

    fn add_columns(
        &mut self,
        py: Python<'_>,
        columns: Vec<ColumnArrays>,
        strict: bool,
    ) -> PyResult<Added> {
        self.flush(py)?;
        let columns = Buffer::try_collect(columns.iter().map(ColumnArrays::view))?;
        for (kind, is_text) in [(kind::TEXT, true), (kind::STRINGS, true), (kind::INTEGERS, false)]
        {
            if columns.iter().any(|column| column.holds(kind)) && !self.admits(is_text) {
                return Err(PyTypeError::new_err(format!(
                    "the corpus has both text and integer tokens; {ONE_KIND}"
                )));
            }
        }
        let padding = match &self.padding {
            Some(Padding::Integer(value)) => column::Padding::Integer(*value),
            Some(Padding::Text(text)) => column::Padding::Text(text.as_bytes()),
            None => column::Padding::None,
        };
        let reader = ColumnReader { tokenizer: self.tokenizer, padding, strict };
        let bytes: usize = columns.iter().map(|column| column.values.bytes.len()).sum();
        let workers = self.workers.min(bytes.div_ceil(BLOCK_BYTES));
        let encoder = unfinished(self.encoder.as_mut())?;
        let before = encoder.tokens;
        let error =
            supervise(py, workers, None, |pool| encoder.add_columns(&columns, reader, pool))?;
        Ok(added(encoder.tokens - before, error))
    }

    /// `item` numbers the list in error messages.
    fn add_tokens(
        &mut self,
        tokens: &Bound<'_, PyList>,
        item: u64,
        ends_sentence: bool,
        ends_document: bool,
    ) -> PyResult<()> {
        let py = tokens.py();
        for token in tokens {
            match token.cast::<PyString>() {
                Ok(text) => self.push_string(text, item)?,
                Err(_) => self.push_integer(&token, item)?,
            }
            self.close_chunk_if_full(py)?;
        }
        if ends_sentence {
            self.open_chunk.end_sentence()?;
        }
        if ends_document {
            self.open_chunk.end_document()?;
        }
        self.close_chunk_if_full(py)
    }

    fn add_array(
        &mut self,
        py: Python<'_>,
        #[pyo3(from_py_with = int64)] values: PyReadonlyArray1<i64>,
        width: std::num::NonZeroUsize,
        column: usize,
    ) -> PyResult<()> {
        self.flush(py)?;
        if !self.admits(false) {
            return Err(PyTypeError::new_err(format!("integer tokens follow text; {ONE_KIND}")));
        }
        let padding = match self.padding {
            Some(Padding::Integer(value)) => Some(value),
            _ => None,
        };
        let chunk = ArrayChunk { values: values.as_slice()?, width: width.get(), column, padding };
        let (workers, encoder) = (
            self.workers.min(chunk.values.len().div_ceil(BLOCK_TOKENS)),
            unfinished(self.encoder.as_mut())?,
        );
        supervise(py, workers, Some(&self.advance), |pool| encoder.add_array(chunk, pool))
    }

    /// Adds a corpus that is already encoded, joining its phrases.
    fn add_joined(
        &mut self,
        py: Python<'_>,
        stream: IdStreamArrays,
        table: &PhraseTable,
    ) -> PyResult<()> {
        let (stream, encoder) = (stream.view()?, unfinished(self.encoder.as_mut())?);
        let workers = self.workers.min(stream.ids.len().div_ceil(BLOCK_TOKENS));
        supervise(py, workers, Some(&self.advance), |pool| {
            encoder.add_joined(
                &PhraseJoiner::new(&table.table, &stream, table.delimiter.as_bytes())?,
                pool,
            )
        })
    }

    fn finish<'py>(
        &mut self,
        py: Python<'py>,
        min_count: u64,
        max_vocab: Option<std::num::NonZeroUsize>,
    ) -> PyResult<Bound<'py, PyDict>> {
        self.flush(py)?;
        let encoder = unfinished(self.encoder.take())?;
        let pruning = Pruning { min_count, max_vocab: max_vocab.map_or(usize::MAX, usize::from) };
        let workers = self.workers.min((encoder.tokens as usize).div_ceil(BLOCK_TOKENS));
        let stream = supervise(py, workers, None, |pool| encoder.finish(pruning, pool))?;
        id_stream::to_dict(py, stream, self.is_text.unwrap_or(true))
    }
}

#[derive(FromPyObject)]
struct Piece<'py> {
    text: PyReadonlyArray1<'py, u8>,
    ends_file: bool,
}

#[derive(FromPyObject)]
struct Text<'py> {
    piece: Piece<'py>,
    lines_are_documents: bool,
}

impl Text<'_> {
    fn view(&self) -> PyResult<TextChunk<'_>> {
        let Self { piece: Piece { ref text, ends_file }, lines_are_documents } = *self;
        Ok(TextChunk { text: text.as_slice()?, ends_file, lines_are_documents })
    }
}

#[derive(IntoPyObject)]
struct TextFault {
    part: usize,
    place: usize,
    is_undecodable: bool,
}

/// The number of tokens, and the first fault.
type Added = (u64, Option<TextFault>);

fn added(tokens: u64, error: Option<TextError>) -> Added {
    let fault = |TextError { chunk, offset, kind }| TextFault {
        part: chunk,
        place: offset,
        is_undecodable: kind == TextErrorKind::NotUtf8,
    };
    (tokens, error.map(fault))
}

const ONE_KIND: &str = "tokens must be all strings or all integers";

impl Encoder {
    fn admits(&mut self, is_text: bool) -> bool {
        *self.is_text.get_or_insert(is_text) == is_text
    }

    #[inline]
    fn push_string(&mut self, token: &Bound<'_, PyString>, item: u64) -> PyResult<()> {
        let text = to_utf8(token).map_err(|error| {
            if error.is_instance_of::<PyMemoryError>(token.py()) {
                return error;
            }
            PyValueError::new_err(describe(
                token,
                item,
                "holds a lone surrogate, which is not text",
            ))
        })?;
        if matches!(&self.padding, Some(Padding::Text(padding)) if padding.as_bytes() == &*text) {
            return Ok(());
        }
        if !self.admits(true) {
            let problem = format!("is a string among integers; {ONE_KIND}");
            return Err(PyTypeError::new_err(describe(token, item, &problem)));
        }
        if text.len() > MAX_TOKEN_BYTES {
            let problem = format!("is longer than the limit of {MAX_TOKEN_BYTES} bytes");
            return Err(PyValueError::new_err(describe(token, item, &problem)));
        }
        Ok(self.open_chunk.push(&text)?)
    }

    #[inline]
    fn push_integer(&mut self, token: &Bound<'_, PyAny>, item: u64) -> PyResult<()> {
        let value = match token.extract::<i64>() {
            Ok(value) if !token.is_exact_instance_of::<PyBool>() => value,
            Err(error) if error.is_instance_of::<PyOverflowError>(token.py()) => {
                let problem = "does not fit a signed 64-bit integer; convert tokens with str()";
                return Err(PyValueError::new_err(describe(token, item, problem)));
            }
            _ => {
                let problem = format!(
                    "has the type {}; {ONE_KIND}, so drop missing values and convert the rest \
                     with str() or int()",
                    token.get_type().name()?
                );
                return Err(PyTypeError::new_err(describe(token, item, &problem)));
            }
        };
        if matches!(self.padding, Some(Padding::Integer(padding)) if padding == value) {
            return Ok(());
        }
        if !self.admits(false) {
            let problem = format!("is an integer among strings; {ONE_KIND}");
            return Err(PyTypeError::new_err(describe(token, item, &problem)));
        }
        Ok(self.open_chunk.push(&value.to_le_bytes())?)
    }

    #[inline]
    fn close_chunk_if_full(&mut self, py: Python<'_>) -> PyResult<()> {
        if self.open_chunk.is_full() {
            self.full_chunks
                .push(std::mem::replace(&mut self.open_chunk, TokenChunk::with_room()?));
            if self.full_chunks.len() == self.blocks_at_once {
                self.flush(py)?;
            }
        }
        Ok(())
    }

    fn flush(&mut self, py: Python<'_>) -> PyResult<()> {
        let mut chunks = std::mem::take(&mut self.full_chunks);
        if !self.open_chunk.is_empty() {
            chunks.push(std::mem::take(&mut self.open_chunk));
        }
        if chunks.is_empty() {
            return Ok(());
        }
        let workers = self.workers.min(chunks.len());
        let lowercase = self.tokenizer.lowercase && self.is_text == Some(true);
        let encoder = unfinished(self.encoder.as_mut())?;
        supervise(py, workers, Some(&self.advance), |pool| {
            encoder.add_tokens(&chunks, lowercase, pool)
        })
    }
}

fn unfinished<T>(encoder: Option<T>) -> PyResult<T> {
    encoder.ok_or_else(|| PyValueError::new_err("the corpus is already finished"))
}

#[cold]
fn describe(token: &Bound<'_, PyAny>, item: u64, problem: &str) -> String {
    format!("corpus item {item}: the token {:.60} {problem}", format!("{token:?}"))
}
