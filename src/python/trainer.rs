//! The trainer of every objective, as the Python driver sees it.

use std::collections::HashMap;
use std::time::Instant;

use super::arrays::{hand_over, int64};
use super::objectives;
use super::supervise::supervise;
use crate::math::matrix::Matrix;
use crate::math::simd::Kernel;
use crate::parallel;
use crate::train::exchange::{self, Changes, OwnedChanges};
use crate::train::{self, LossTotals, stability};
use numpy::ndarray::ArrayView1;
use numpy::{PyArray1, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::exceptions::{PyIndexError, PyKeyError, PyValueError};
use pyo3::prelude::*;

type ChangesIn<'py> = (PyReadonlyArray1<'py, u32>, PyReadonlyArray1<'py, u16>);
type ChangesOut<'py> = (Bound<'py, PyArray1<u32>>, Bound<'py, PyArray1<u16>>);

#[pyclass(module = "wordvec_rs._core")]
struct Trainer {
    inner: Box<dyn train::Trainer>,
    /// The next step of the current epoch.
    #[pyo3(get, set)]
    step: usize,
    loss_totals: LossTotals,
    /// On a cluster, the tables as they were after the last merge.
    agreed: Vec<Matrix>,
}

impl Trainer {
    fn with_agreed(&mut self, name: &str) -> PyResult<(&mut Matrix, &mut Matrix)> {
        let mut pairs = self.inner.tables().iter_mut().zip(&mut self.agreed);
        let found = pairs.find(|(table, _)| table.0 == name);
        let (table, agreed) = found.ok_or_else(|| PyKeyError::new_err(name.to_owned()))?;
        Ok((&mut table.1, agreed))
    }

    fn table(&mut self, name: &str, rows: &[i64]) -> PyResult<&mut Matrix> {
        let found = self.inner.tables().iter_mut().find(|table| table.0 == name);
        let (_, matrix) = found.ok_or_else(|| PyKeyError::new_err(name.to_owned()))?;
        if rows.iter().any(|&row| row as usize >= matrix.rows()) {
            return Err(PyIndexError::new_err(format!("a row is outside the table {name}")));
        }
        Ok(matrix)
    }
}

#[pymethods]
impl Trainer {
    #[new]
    #[pyo3(signature = (objective, setup, *, require = None, advance = None))]
    fn new(
        objective: &str,
        setup: &Bound<'_, PyAny>,
        require: Option<&Bound<'_, PyAny>>,
        advance: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        let inner = objectives::start(objective, setup, require, advance.as_ref())?;
        Ok(Self { inner, step: 0, loss_totals: LossTotals::default(), agreed: Vec::new() })
    }

    #[getter]
    fn steps_per_epoch(&self) -> usize {
        self.inner.steps_per_epoch()
    }

    #[getter]
    fn loss_totals(&self) -> (f64, u64, u64) {
        (self.loss_totals.loss, self.loss_totals.predictions, self.loss_totals.tokens)
    }

    #[setter]
    fn set_loss_totals(&mut self, sums: (f64, u64, u64)) {
        self.loss_totals = LossTotals { loss: sums.0, predictions: sums.1, tokens: sums.2 };
    }

    fn facts(&self) -> HashMap<&'static str, f64> {
        self.inner.facts().iter().copied().collect()
    }

    fn shapes(&mut self) -> HashMap<&'static str, (usize, usize)> {
        self.inner
            .tables()
            .iter()
            .map(|(name, table)| (*name, (table.rows(), table.dim())))
            .collect()
    }

    /// Exchanges tables with another trainer, so that one run can go on from where another ended.
    fn take_tables(&mut self, other: &mut Self) -> PyResult<()> {
        if self.shapes() != other.shapes() {
            return Err(PyValueError::new_err("the trainers' tables have different shapes"));
        }
        std::mem::swap(self.inner.tables(), other.inner.tables());
        Ok(())
    }

    #[pyo3(signature = (epoch, seconds, workers, advance, until = usize::MAX))]
    fn run(
        &mut self,
        py: Python<'_>,
        epoch: usize,
        seconds: f64,
        workers: usize,
        advance: Option<Py<PyAny>>,
        until: usize,
    ) -> PyResult<()> {
        let started = Instant::now();
        self.inner.pause_at(until);
        let workers = workers.min(self.inner.most_threads());
        supervise(py, workers, advance.as_ref(), |pool| {
            while self.step < self.inner.steps_per_epoch().min(until) {
                pool.check()?;
                let (step, round) = self.inner.run_round(pool, epoch, self.step)?;
                self.step = step;
                self.loss_totals += round;
                pool.show_loss(self.loss_totals.loss / self.loss_totals.predictions as f64);
                if !round.loss.is_finite() || started.elapsed().as_secs_f64() >= seconds {
                    break;
                }
            }
            Ok(())
        })
    }

    fn stays_within(&mut self, py: Python<'_>, bound: f32, workers: usize) -> PyResult<bool> {
        if self.inner.cannot_overflow() {
            return Ok(true);
        }
        let (workers, tables) = (workers.min(self.inner.most_threads()), self.inner.tables());
        let is_within = |(_, table): &(_, Matrix)| table.all(|value| value.abs() <= bound);
        supervise(py, workers, None, |_| Ok(tables.iter().all(is_within)))
    }

    fn read<'py>(
        &mut self,
        name: &str,
        #[pyo3(from_py_with = int64)] rows: PyReadonlyArray1<'py, i64>,
    ) -> PyResult<Bound<'py, PyArray2<f32>>> {
        let (py, rows) = (rows.py(), rows.as_slice()?);
        let table = self.table(name, rows)?;
        let mut copy = Matrix::zeros(rows.len(), table.dim())?;
        for (at, &row) in rows.iter().enumerate() {
            copy.row_mut(at).copy_from_slice(table.row(row as usize));
        }
        hand_over(py, copy.into_unpadded())
    }

    fn write(
        &mut self,
        name: &str,
        #[pyo3(from_py_with = int64)] rows: PyReadonlyArray1<'_, i64>,
        values: PyReadonlyArray2<'_, f32>,
    ) -> PyResult<()> {
        let (rows, values) = (rows.as_slice()?, values.as_array());
        let table = self.table(name, rows)?;
        if values.dim() != (rows.len(), table.dim()) {
            return Err(PyValueError::new_err(format!("the values do not fit the table {name}")));
        }
        let mut store =
            |row: i64, source: ArrayView1<'_, f32>| source.assign_to(table.row_mut(row as usize));
        rows.iter().zip(values.rows()).for_each(|(&row, source)| store(row, source));
        Ok(())
    }

    fn agree(&mut self) -> PyResult<()> {
        self.agreed.clear();
        for (_, table) in self.inner.tables() {
            let mut copy = Matrix::zeros(table.rows(), table.dim())?;
            copy.padded_mut().copy_from_slice(table.padded());
            self.agreed.push(copy);
        }
        Ok(())
    }

    fn changes<'py>(
        &mut self,
        py: Python<'py>,
        name: &str,
        parts: usize,
        workers: usize,
    ) -> PyResult<Vec<ChangesOut<'py>>> {
        let (table, agreed) = self.with_agreed(name)?;
        let of_part = |part| exchange::changes(table, agreed, part, parts);
        let found = supervise(py, workers, None, |_| parallel::map(0..parts, of_part))?;
        Ok(found.into_iter().map(|changes| to_numpy(py, changes)).collect())
    }

    fn apply(&mut self, py: Python<'_>, name: &str, merged: ChangesIn<'_>) -> PyResult<()> {
        let ((table, agreed), merged) = (self.with_agreed(name)?, borrow(&merged)?);
        Ok(py.detach(|| exchange::apply(table, agreed, merged))?)
    }

    /// Gives the tables away, which ends the trainer.
    fn finish<'py>(
        &mut self,
        py: Python<'py>,
        workers: usize,
    ) -> PyResult<HashMap<&'static str, Bound<'py, PyArray2<f32>>>> {
        self.step = self.inner.steps_per_epoch();
        let workers = workers.min(self.inner.most_threads());
        let tables = supervise(py, workers, None, |_| self.inner.finish())?;
        tables.into_iter().map(|(name, table)| Ok((name, hand_over(py, table)?))).collect()
    }
}

fn borrow<'a>(changes: &'a ChangesIn<'_>) -> PyResult<Changes<'a>> {
    Ok(Changes { rows: changes.0.as_slice()?, values: changes.1.as_slice()? })
}

fn to_numpy(py: Python<'_>, (rows, values): OwnedChanges) -> ChangesOut<'_> {
    (rows.into_numpy(py), values.into_numpy(py))
}

#[pyfunction]
fn merge_changes<'py>(
    py: Python<'py>,
    replicas: Vec<ChangesIn<'py>>,
    dim: usize,
) -> PyResult<ChangesOut<'py>> {
    let replicas: Vec<_> = replicas.iter().map(borrow).collect::<PyResult<_>>()?;
    Ok(to_numpy(py, py.detach(|| exchange::merge(Kernel::choose()?, dim, &replicas))?))
}

#[pyfunction]
fn merge_compensation(replicas: usize) -> f64 {
    stability::merge_compensation(replicas)
}

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(merge_changes, module)?)?;
    module.add_function(wrap_pyfunction!(merge_compensation, module)?)?;
    module.add_class::<Trainer>()
}
