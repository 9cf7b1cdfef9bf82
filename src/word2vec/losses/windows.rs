//! Windows as lists of input rows, for the losses that train them in place.

use crate::math::kernels::window::MAX_INPUTS;
use crate::math::shared::Row;
use crate::math::simd::Kernel;

/// A position in a chunk, with `count` of its neighbours from position `first`.
#[derive(Clone, Copy)]
pub struct Window {
    pub centre: usize,
    pub first: usize,
    pub count: usize,
}

/// What a loss sees of some windows, in which each neighbour predicts the centre.
pub struct Windows<'w, 'a> {
    pub kernel: Kernel,
    pub windows: &'w [Window],
    pub words: &'w [u32],
    /// The input row of each position from `origin`.
    pub rows: &'w mut [Row<'a>],
    pub origin: usize,
    pub rate: f32,
}

impl Windows<'_, '_> {
    /// Visits each window's rows, as many at a time as the kernel takes, with its word, and with
    /// whether they lie apart from those visited last.
    #[inline(always)]
    pub fn for_each(&mut self, mut visit: impl FnMut(&[Row], u32, bool)) {
        let mut last = 0..0;
        for &Window { centre, first, count } in self.windows {
            let (word, centre, first) =
                (self.words[centre], centre - self.origin, first - self.origin);
            let mut is_apart = first + count < last.start || first >= last.end;
            last = first..first + count + 1;
            // With the first neighbour in the centre's place, they are one slice.
            let own = self.rows[centre];
            self.rows[centre] = self.rows[first];
            // Some kernels are faster on an even number of inputs.
            let part = even_part(count, MAX_INPUTS).next_multiple_of(2);
            for inputs in self.rows[first + 1..][..count].chunks(part) {
                visit(inputs, word, is_apart);
                is_apart = false;
            }
            self.rows[centre] = own;
        }
    }
}

/// The first part of `count`, when it is cut into the fewest even parts of at most `most`.
#[inline(always)]
pub fn even_part(count: usize, most: usize) -> usize {
    if count <= most {
        count
    } else {
        (count as u32).div_ceil((count as u32).div_ceil(most as u32)) as usize
    }
}
