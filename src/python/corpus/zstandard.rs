//! Zstandard, which Python's standard library lacks before 3.14.

use std::sync::Mutex;

use pyo3::prelude::*;
use pyo3::types::PyBytes;
use zstd::stream::raw::{DParameter, Decoder, Operation};

#[pyclass(frozen, module = "wordvec_rs._core")]
pub struct ZstdDecoder(Mutex<Decoder<'static>>);

#[pymethods]
impl ZstdDecoder {
    #[new]
    fn new() -> PyResult<Self> {
        let mut decoder = Decoder::new()?;
        // Large dumps are often packed with `--long=31`.
        decoder.set_parameter(DParameter::WindowLogMax(31))?;
        Ok(Self(Mutex::new(decoder)))
    }

    /// Returns up to `most` bytes, how much of `data` they used, and whether a frame just ended.
    fn decompress<'py>(
        &self,
        py: Python<'py>,
        data: &[u8],
        most: usize,
    ) -> PyResult<(Bound<'py, PyBytes>, usize, bool)> {
        let mut output = vec![0; most];
        let status = py.detach(|| {
            self.0.lock().expect("the decoder does not panic").run_on_buffers(data, &mut output)
        })?;
        let bytes = PyBytes::new(py, &output[..status.bytes_written]);
        Ok((bytes, status.bytes_read, status.remaining == 0))
    }
}
