//! What a method gives to stochastic gradient descent: its tables, and a step on a few examples.

use super::LossTotals;
use super::replica::RowStore;
use super::schedule::Task;
use super::stability::merge_compensation;
use super::write_frequency::WriteFrequency;
use crate::error::Result;
use crate::math::shared::SharedRows;
use crate::math::simd::Kernel;

/// A table that an objective trains.
pub struct Table {
    pub name: &'static str,
    /// Rows start uniformly within this distance of zero, in each dimension.
    pub radius: f32,
    /// One figure for each row.
    pub writes: WriteFrequency,
}

pub struct Packing {
    /// For each table. A number is a multiple of its unit, and at most 2^15 times as large.
    pub units: Vec<f32>,
    /// Rows that start nearer to zero would take steps that round to nothing.
    pub least_radius: f32,
}

/// What is trained, and on what.
pub trait Objective: Send + Sync {
    /// The length of an epoch.
    fn tokens(&self) -> usize;

    /// How many rows of its own a worker needs, as for composed words.
    fn scratch_rows(&self) -> usize {
        0
    }

    /// How its tables may be packed, if its workers are then faster, at rates of up to `rate`.
    fn packing(&self, _kernel: Kernel, _rate: f64) -> Option<Packing> {
        None
    }

    /// What the learning rate is multiplied by when this many whole replicas are merged. Each one
    /// steps at the raised rate, so only an objective whose steps have room to spare can raise it.
    fn rate_factor(&self, replicas: usize) -> f64 {
        merge_compensation(replicas)
    }

    /// The memory that the objective holds, and that each worker does beside its rows.
    fn bytes(&self) -> (usize, usize);

    /// `scratch` has the format of the last table.
    fn worker<'a>(&'a self, kernel: Kernel, scratch: SharedRows<'a>) -> Box<dyn Worker<'a> + 'a>;
}

/// One thread's state. `tables` are in the order in which the objective gave them.
pub trait Worker<'a>: Send {
    fn start(&mut self, task: &Task, tables: &mut [RowStore<'a>]) -> Result<()>;

    /// Trains on a few examples, and returns about how many of the task's tokens are left. That is
    /// 0 only once every change is in the tables.
    fn step(&mut self, tables: &mut [RowStore<'a>], totals: &mut LossTotals) -> usize;
}
