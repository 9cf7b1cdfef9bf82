//! The extension module `wordvec_rs._core`. It converts Python's objects and releases the GIL.

mod arrays;
mod attributes;
mod classifier;
mod compression;
mod cooccurrence;
mod corpus;
mod documents;
mod formats;
mod glove;
mod items;
mod keys;
mod objectives;
mod predictor;
mod rows;
mod search;
mod statistics;
mod strings;
mod supervise;
mod system;
mod tables;
mod tensors;
mod term_frequencies;
mod trainer;
mod word2vec;

use pyo3::exceptions::{PyKeyboardInterrupt, PyMemoryError, PyOSError, PyValueError};
use pyo3::prelude::*;

use crate::error::Error;

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        match error {
            Error::Invalid(message) => PyValueError::new_err(message),
            Error::Memory(message) => PyMemoryError::new_err(message),
            Error::Interrupted => PyKeyboardInterrupt::new_err(()),
            // Given the number, OSError picks its subclass, such as FileNotFoundError.
            Error::Io { path, source } => {
                let (number, path) = (source.raw_os_error(), path.into_os_string());
                let text = source.to_string();
                let reason = text.split(" (os error").next().unwrap_or_default().to_owned();
                let windows_number = number.filter(|_| cfg!(windows));
                PyOSError::new_err((number, reason, path, windows_number))
            }
        }
    }
}

#[pymodule]
fn _core(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    classifier::register(module)?;
    compression::register(module)?;
    cooccurrence::register(module)?;
    corpus::register(module)?;
    documents::register(module)?;
    formats::register(module)?;
    glove::register(module)?;
    items::register(module)?;
    keys::register(module)?;
    predictor::register(module)?;
    rows::register(module)?;
    search::register(module)?;
    statistics::register(module)?;
    system::register(module)?;
    tables::register(module)?;
    tensors::register(module)?;
    term_frequencies::register(module)?;
    trainer::register(module)?;
    word2vec::register(module)
}
