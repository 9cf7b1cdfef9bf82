//! What replicas on different machines send each other: the changes of the rows that moved.
//!
//! A change travels as bfloat16, the upper half of a float. That halves the traffic, and replicas
//! stay equal to the bit, since all of them add the same rounded change to the same row.

use half::bf16;

use super::merge::merge_versions;
use crate::error::{Error, Result};
use crate::math::matrix::Matrix;
use crate::math::simd::Kernel;
use crate::memory::Buffer;

/// Rows of one table, each with `dim` values.
#[derive(Clone, Copy)]
pub struct Changes<'a> {
    pub rows: &'a [u32],
    pub values: &'a [u16],
}

pub type OwnedChanges = (Buffer<u32>, Buffer<u16>);

impl<'a> Changes<'a> {
    fn by_row(self, dim: usize) -> Result<impl Iterator<Item = (u32, &'a [u16])>> {
        if dim == 0 || self.values.len() != self.rows.len() * dim {
            return Err(Error::Invalid("the changes do not fit their rows".into()));
        }
        Ok(self.rows.iter().copied().zip(self.values.chunks_exact(dim)))
    }
}

fn narrow(value: f32) -> u16 {
    bf16::from_f32(value).to_bits()
}

fn widen(half: u16) -> f32 {
    bf16::from_bits(half).to_f32()
}

/// How `table` differs from `agreed`, in the rows whose number is `part` modulo `parts`.
pub fn changes(table: &Matrix, agreed: &Matrix, part: usize, parts: usize) -> Result<OwnedChanges> {
    let (mut rows, mut values) = OwnedChanges::default();
    for row in (part..table.rows()).step_by(parts) {
        let pairs = || table.row(row).iter().zip(agreed.row(row));
        if pairs().fold(false, |moved, (new, old)| moved | (new != old)) {
            rows.push(row as u32)?;
            values.extend(pairs().map(|(new, old)| narrow(new - old)))?;
        }
    }
    Ok((rows, values))
}

/// Merges the replicas' changes of each row, in the order given.
pub fn merge(kernel: Kernel, dim: usize, replicas: &[Changes]) -> Result<OwnedChanges> {
    let mut all = Buffer::new();
    for (replica, changes) in replicas.iter().enumerate() {
        all.extend(changes.by_row(dim)?.map(|(row, change)| (row, replica, change)))?;
    }
    all.sort_unstable_by_key(|&(row, replica, _)| (row, replica));
    let by_row = || all.chunk_by(|a, b| a.0 == b.0);
    // A change is a version of a row that started at zero. Row 0 is that start.
    let mut scratch = Matrix::zeros(1 + by_row().map(<[_]>::len).max().unwrap_or(0), dim)?;
    let rows = Buffer::collect(by_row().map(|changes| changes[0].0))?;
    let mut values = Buffer::with_capacity(rows.len() * dim)?;
    for changes in by_row() {
        scratch.row_mut(0).fill(0.0);
        for (at, &(_, _, change)) in changes.iter().enumerate() {
            scratch.row_mut(1 + at).iter_mut().zip(change).for_each(|(to, &h)| *to = widen(h));
        }
        let shared = scratch.share();
        let versions: Vec<_> = (1..=changes.len()).map(|at| shared.row(at)).collect();
        merge_versions(kernel, shared, 0, &versions, f32::INFINITY);
        values.extend(scratch.row(0).iter().copied().map(narrow))?;
    }
    Ok((rows, values))
}

/// Adds merged changes to `agreed`, and sets those rows of `table` to the result.
pub fn apply(table: &mut Matrix, agreed: &mut Matrix, merged: Changes) -> Result<()> {
    if merged.rows.iter().any(|&row| row as usize >= table.rows()) {
        return Err(Error::Invalid("a changed row is outside its table".into()));
    }
    for (row, change) in merged.by_row(table.dim())? {
        let values = agreed.row_mut(row as usize);
        values.iter_mut().zip(change).for_each(|(value, &half)| *value += widen(half));
        table.row_mut(row as usize).copy_from_slice(values);
    }
    Ok(())
}
