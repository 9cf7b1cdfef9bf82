//! A run's tables, which are [packed](crate::math::fixed) while that is faster and loses nothing.
//!
//! A new run's rows start as multiples of the unit. Rows that are written from outside are packed
//! only if they are such multiples too, so a row that is not trained keeps its bits, and a resumed
//! run goes on as it would have. Nothing wraps: a number stops at the end of its range. Once any
//! comes near that end, the rest of the run is in float32.

use std::mem::take;

use rayon::prelude::*;

use super::objective::{Packing, Table};
use crate::error::Result;
use crate::math::fixed::{Format, ONE};
use crate::math::matrix::{Matrix, Unpadded};
use crate::math::random::Random;
use crate::math::shared::SharedRows;
use crate::memory::Buffer;
use crate::parallel;

/// In units.
const LARGEST_NUMBER: u16 = (0.75 * ONE) as u16;
/// Of two rows' lengths, which bounds their dot product. That is summed in 32 bits.
const LARGEST_PRODUCT: f64 = (1u32 << 31) as f64;

pub struct Tables {
    matrices: Vec<(&'static str, Matrix)>,
    /// For each, unless they are never packed.
    units: Vec<f32>,
    is_packed: bool,
}

impl Tables {
    pub fn new(
        specs: &[Table],
        dim: usize,
        packing: Option<Packing>,
        random: Random,
    ) -> Result<Self> {
        let table = |(at, spec): (usize, &Table)| {
            let (rows, random) = (spec.writes.0.len(), random.fork(at as u64));
            let matrix = match (spec.radius, &packing) {
                (0.0, _) => Matrix::zeros(rows, dim)?,
                (radius, None) => Matrix::uniform(rows, dim, radius, random)?,
                (radius, Some(Packing { units, least_radius })) => {
                    let mut matrix = Matrix::zeros(rows, dim)?;
                    matrix.fill_packed((radius.max(*least_radius) / units[at]) as i16, random);
                    matrix
                }
            };
            Ok((spec.name, matrix))
        };
        Ok(Self {
            matrices: specs.iter().enumerate().map(table).collect::<Result<_>>()?,
            is_packed: packing.is_some(),
            units: packing.map_or(Vec::new(), |packing| packing.units),
        })
    }

    pub fn is_packed(&self) -> bool {
        self.is_packed
    }

    fn with_units(&mut self) -> impl Iterator<Item = (&mut Matrix, f32)> {
        self.matrices.iter_mut().map(|(_, table)| table).zip(self.units.iter().copied())
    }

    pub fn floats(&mut self) -> &mut Vec<(&'static str, Matrix)> {
        if take(&mut self.is_packed) {
            self.with_units().for_each(|(table, unit)| table.unpack(unit));
        }
        &mut self.matrices
    }

    /// Gives them away.
    pub fn finish(&mut self) -> Result<Buffer<(&'static str, Unpadded)>> {
        let tables = take(&mut self.matrices).into_iter().enumerate();
        parallel::map(tables, |(at, (name, table))| match self.is_packed {
            true => Ok((name, table.into_unpacked(self.units[at]))),
            false => Ok((name, table.into_unpadded())),
        })
    }

    /// Packs the tables or unpacks them, for the next round. Each round looks at the `watched`
    /// busiest rows, which grow first, and at as many others from row `first`.
    pub fn choose_format(&mut self, watched: usize, first: usize) {
        if !self.is_packed {
            if self.units.is_empty() || !self.with_units().all(|(t, unit)| t.is_packable(unit)) {
                return;
            }
            self.with_units().for_each(|(table, unit)| table.pack(unit));
            self.is_packed = true;
        }
        let longest = |(_, table): &(_, Matrix)| {
            let rows = table.rows();
            let (busiest, others) = (watched.min(rows), watched.min(rows.saturating_sub(watched)));
            let sample = (0..busiest).into_par_iter().chain(first..first + others);
            sample.map(|at| length(table.packed_row(at % rows))).reduce(|| 0.0, f64::max)
        };
        let mut lengths: Vec<_> = self.matrices.iter().map(longest).collect();
        lengths.sort_by(f64::total_cmp);
        if lengths.iter().rev().take(2).map(|length| length + 1.0).product::<f64>()
            > LARGEST_PRODUCT
        {
            self.floats();
        }
    }

    pub fn share(&mut self) -> Vec<SharedRows<'_>> {
        let format = |at: usize| match self.is_packed {
            true => Format::Fixed { unit: self.units[at] },
            false => Format::Float,
        };
        let tables = self.matrices.iter_mut().enumerate();
        tables.map(|(at, (_, table))| table.share().in_format(format(at))).collect()
    }
}

/// It is infinite if a number is near the end of its range.
fn length(row: &[i16]) -> f64 {
    let largest = row.iter().fold(0, |most, &number| number.unsigned_abs().max(most));
    let square = |&number: &i16| u64::from(i32::from(number).pow(2) as u32);
    let squares: u64 = row.iter().map(square).sum();
    if largest > LARGEST_NUMBER { f64::INFINITY } else { (squares as f64).sqrt() }
}
