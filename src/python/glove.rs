//! GloVe's trainer, and where its tables keep each word.

use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;

use super::cooccurrence::{Budget, Cells};
use super::supervise::supervise;
use crate::glove::tiles::{Layout, Tiles};
use crate::glove::trainer::{Glove, Settings};
use crate::math::kernels::adagrad;
use crate::memory::Buffer;
use crate::train::Trainer;

#[pyclass(frozen, get_all, module = "wordvec_rs._core")]
struct GloveLayout {
    places: Py<PyArray1<i64>>,
    head: usize,
    width: usize,
}

#[pymethods]
impl GloveLayout {
    #[new]
    #[pyo3(signature = (*, words, cells, dim))]
    fn new(py: Python<'_>, words: usize, cells: usize, dim: usize) -> PyResult<Self> {
        let layout = Layout::new(words, cells)?;
        let places = Buffer::collect((0..words).map(|word| layout.place(word) as i64))?;
        let places = places.into_numpy(py).unbind();
        Ok(Self { places, head: adagrad::HEAD, width: adagrad::row_width(dim) })
    }
}

#[derive(FromPyObject)]
struct Setup<'py> {
    settings: Settings,
    counts: Cells<'py>,
    frozen: PyReadonlyArray1<'py, bool>,
    budget: Budget,
}

pub fn start(setup: &Bound<'_, PyAny>, advance: Option<&Py<PyAny>>) -> PyResult<Box<dyn Trainer>> {
    let Setup { settings, counts, frozen, budget } = setup.extract()?;
    let (counts, frozen) = (counts.view()?, frozen.as_slice()?);
    let job = |pool: &_| Glove::new(Tiles::new(pool, counts, budget.view())?, settings, frozen);
    Ok(Box::new(supervise(setup.py(), budget.workers, advance, job)?))
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<GloveLayout>()
}
