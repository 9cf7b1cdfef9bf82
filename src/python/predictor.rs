//! Prediction. A call on one text takes a few microseconds, so it makes Python's results here too.

use numpy::{PyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyString, PyTuple};

use super::arrays::{Array, KeyArrays, matrix_in};
use super::attributes::{from_attributes, from_names};
use super::classifier::{Encoded, Featurizer};
use super::strings::{new_list, to_utf8};
use super::supervise::supervise;
use crate::classifier::calibration::Calibration;
use crate::classifier::documents::Documents;
use crate::classifier::link::Link;
use crate::classifier::outputs::Outputs;
use crate::classifier::predictor::{self, FASTTEXT_FLOOR, Found, Query, Wanted};
use crate::classifier::splitting::Splitting;
use crate::classifier::tree::Tree;
use crate::corpus::tokenizer::Tokenizer;
use crate::error::Result;
use crate::math::simd::Kernel;
use crate::memory::{Buffer, Held};

/// One text of fewer bytes keeps the GIL. Taking it back from a busy thread costs milliseconds.
const BRIEF_TEXT: usize = 1 << 10;

from_names!(Link);
from_attributes! { Calibration { knots, is_exclusive, has_subwords } }

#[derive(FromPyObject)]
struct Setup<'py> {
    featurizer: Py<Featurizer>,
    inputs: Held<u8>,
    scales: Option<Held<f32>>,
    outputs: PyReadonlyArray2<'py, f32>,
    tree: Option<Buffer<[i64; 2]>>,
    link: Link,
    /// It takes the place of the link.
    calibration: Option<Calibration>,
    as_fasttext: bool,
    tokenizer: Option<Tokenizer>,
    label_prefix: Bound<'py, PyString>,
    dropped: KeyArrays<'py>,
}

#[derive(FromPyObject)]
enum Texts<'py> {
    Strings(Bound<'py, PyList>),
    Packed(KeyArrays<'py>),
    Encoded(Encoded<'py>),
}

/// The splitting holds SIMD vectors, and so needs more alignment than Python gives an object.
#[pyclass(frozen, module = "wordvec_rs._core")]
struct Predictor(predictor::Predictor, Box<Splitting>);

const _: () = assert!(align_of::<Predictor>() <= 16);

impl Predictor {
    fn run(
        &self,
        py: Python<'_>,
        texts: &Texts,
        (wanted, among): (Wanted, Option<Vec<u32>>),
        workers: usize,
    ) -> PyResult<Found> {
        let (strings, utf8, slices);
        let documents = match texts {
            Texts::Strings(list) => {
                let cast = |text| Bound::cast_into::<PyString>(text).map_err(PyErr::from);
                strings = Buffer::try_collect(list.iter().map(cast))?;
                utf8 = Buffer::try_collect(strings.iter().map(to_utf8))?;
                slices = Buffer::collect(utf8.iter().map(|text| &**text))?;
                Documents::Texts(&slices, &self.1)
            }
            Texts::Packed(arrays) => {
                let packed = arrays.view()?;
                slices = Buffer::try_collect((0..packed.count()).map(|at| packed.get(at)))?;
                Documents::Texts(&slices, &self.1)
            }
            Texts::Encoded(corpus) => corpus.view()?,
        };
        let query = Query { wanted, among: among.as_deref() };
        if !documents.are_few() {
            let workers = workers.min(documents.count());
            return supervise(py, workers, None, |pool| {
                self.0.predict_all(&documents, query, pool)
            });
        }
        let is_brief = matches!(documents, Documents::Texts([text], _) if text.len() < BRIEF_TEXT);
        here(py, is_brief, || {
            self.0.predict(self.0.embed(&documents, 0..documents.count())?, query)
        })
    }
}

/// Runs a short job on the calling thread.
fn here(
    py: Python<'_>,
    keeps_gil: bool,
    job: impl FnOnce() -> Result<Found> + Send,
) -> PyResult<Found> {
    Ok(if keeps_gil { job() } else { py.detach(job) }?)
}

#[pymethods]
impl Predictor {
    #[new]
    fn new(setup: Setup<'_>) -> PyResult<Self> {
        let Setup { featurizer, inputs, scales, link, calibration, as_fasttext, .. } = setup;
        let (rows, dim) = matrix_in(&setup.outputs)?;
        let predictor = predictor::Predictor {
            featurizer: featurizer.get().0.clone(),
            inputs,
            scales,
            dim,
            outputs: Outputs::new(rows, dim)?,
            tree: setup.tree.map(|children| Tree::new(children, rows, dim)).transpose()?,
            link: calibration.map_or(link, Link::Calibrated),
            as_fasttext,
            kernel: Kernel::choose()?,
        };
        let prefix = to_utf8(&setup.label_prefix)?;
        let splitting = Splitting::new(setup.tokenizer, &prefix, setup.dropped.view()?)?;
        Ok(Self(predictor, splitting.into()))
    }

    fn vectors<'py>(
        &self,
        py: Python<'py>,
        texts: Texts<'py>,
        workers: usize,
    ) -> PyResult<Array<'py, f32>> {
        Ok(self.run(py, &texts, (Wanted::Vectors, None), workers)?.floats.into_numpy(py))
    }

    fn scores<'py>(
        &self,
        py: Python<'py>,
        texts: Texts<'py>,
        workers: usize,
    ) -> PyResult<Array<'py, f32>> {
        Ok(self.run(py, &texts, (Wanted::Scores, None), workers)?.floats.into_numpy(py))
    }

    fn probabilities<'py>(
        &self,
        py: Python<'py>,
        texts: Texts<'py>,
        workers: usize,
        among: Option<Vec<u32>>,
        column: Option<usize>,
    ) -> PyResult<Array<'py, f64>> {
        let found = self.run(py, &texts, (Wanted::Probabilities(column), among), workers)?;
        Ok(found.chances.into_numpy(py))
    }

    fn likeliest<'py>(
        &self,
        py: Python<'py>,
        texts: Texts<'py>,
        workers: usize,
        among: Option<Vec<u32>>,
        k: usize,
        threshold: f64,
    ) -> PyResult<(Array<'py, u32>, Array<'py, f64>, Array<'py, u32>)> {
        let Found { labels, chances, counts, .. } =
            self.run(py, &texts, (Wanted::Likeliest { k, threshold }, among), workers)?;
        Ok((labels.into_numpy(py), chances.into_numpy(py), counts.into_numpy(py)))
    }

    #[allow(clippy::too_many_arguments)]
    fn predictions<'py>(
        &self,
        texts: Texts<'py>,
        workers: usize,
        among: Option<Vec<u32>>,
        k: usize,
        threshold: f64,
        names: Bound<'py, PyTuple>,
        make: Bound<'py, PyAny>,
    ) -> PyResult<Bound<'py, PyList>> {
        let py = names.py();
        let found = self.run(py, &texts, (Wanted::Likeliest { k, threshold }, among), workers)?;
        let mut pairs = found.labels.iter().zip(&found.chances).map(|(&label, chance)| {
            make.call1(((names.get_borrowed_item(label as usize)?, chance.min(1.0)),))
        });
        let own = |&count: &u32| new_list(py, pairs.by_ref().take(count as usize));
        new_list(py, found.counts.iter().map(own))
    }

    fn predict_line<'py>(
        &self,
        line: Bound<'py, PyString>,
        is_ended: bool,
        k: usize,
        threshold: f64,
        names: Bound<'py, PyTuple>,
    ) -> PyResult<(Bound<'py, PyTuple>, Array<'py, f64>)> {
        let (py, line) = (line.py(), to_utf8(&line)?);
        let (lines, threshold) = ([&*line], threshold + FASTTEXT_FLOOR);
        let query = Query { wanted: Wanted::Likeliest { k, threshold }, among: None };
        let documents = match is_ended {
            true => Documents::Texts(&lines, &self.1),
            false => Documents::Unended(&line, &self.1),
        };
        let mut found = here(py, line.len() < BRIEF_TEXT, || {
            let text = self.0.embed(&documents, 0..1)?;
            if text.is_first_empty { Ok(Found::default()) } else { self.0.predict(text, query) }
        })?;
        found.chances.iter_mut().for_each(|chance| *chance = chance.min(1.0));
        let labels = found.labels.iter().map(|&label| names.get_borrowed_item(label as usize));
        let labels = PyTuple::new(py, Buffer::try_collect(labels)?.into_vec())?;
        Ok((labels, PyArray1::from_slice(py, &found.chances)))
    }
}

#[pyfunction]
fn ngram_hash(ngram: &[u8]) -> u32 {
    crate::word2vec::ngrams::hash(ngram)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(ngram_hash, module)?)?;
    module.add("FASTTEXT_FLOOR", FASTTEXT_FLOOR)?;
    module.add_class::<Predictor>()
}
