//! What the losses that score every output row for every example have in common.

use super::{Examples, Scratch};
use crate::error::Result;
use crate::math::kernels::Line;
use crate::math::kernels::tile::{MAX_SHARED, Tile};
use crate::math::shared::Row;
use crate::memory::Buffer;
use crate::train::objective::Table;
use crate::train::replica::RowStore;
use crate::train::write_frequency::WriteFrequency;

/// Every batch writes every row.
pub fn table(rows: usize, batches_per_token: f64) -> Result<Table> {
    let writes = WriteFrequency(Buffer::filled(batches_per_token, rows)?);
    Ok(Table { name: "contexts", radius: 0.0, writes })
}

pub fn bytes(rows: usize) -> (usize, usize) {
    (0, rows * (size_of::<Line>() + size_of::<Row>()))
}

/// Takes a step, and returns the loss, if that is f(scores) less each target's score times its value.
/// `descend` returns f, and turns the scores, a line for each row, into its steps.
pub fn train<'a>(
    examples: &mut Examples,
    table: &mut RowStore<'a>,
    Scratch { outputs, cells, queue, .. }: &mut Scratch<'a>,
    descend: impl FnOnce(&Examples, &mut [Line]) -> f32,
) -> f32 {
    let &mut Examples { kernel, rate, trains_outputs, .. } = examples;
    outputs.clear();
    table.find(0..table.rows() as u32, outputs);
    cells.resize(outputs.len(), Line::default());
    for (rows, cells) in outputs.chunks(MAX_SHARED).zip(cells.chunks_mut(MAX_SHARED)) {
        Tile::new(None, rows).score(kernel, examples.panel, cells, queue);
    }
    let scored: f32 =
        examples.valued_targets().map(|(example, row, value)| value * cells[row].0[example]).sum();
    let loss = descend(examples, cells) - scored;
    for (example, row, value) in examples.valued_targets() {
        cells[row].0[example] += rate * value;
    }
    for (rows, steps) in outputs.chunks(MAX_SHARED).zip(cells.chunks(MAX_SHARED)) {
        Tile::new(None, rows).update(kernel, examples.panel, steps, trains_outputs, queue);
    }
    loss
}
