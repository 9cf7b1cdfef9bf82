//! The in-batch softmax over cosines, and its gradient.
//!
//! With unit queries q and answers a, and z_ij = e^(scale · q_i·a_j), query i loses
//! -ln(z_ii / Σ_j z_ij). Examples that share a text are left out of each other's sums, since the
//! other's answer is right too.

use super::Level;
use crate::error::Result;
use crate::math::kernels::Line;
use crate::math::kernels::contrast::{Block, add, dot};
use crate::math::simd::Kernel;
use crate::memory::Buffer;

#[derive(Default)]
pub struct Loss {
    /// The leading parts of the queries and of the answers, at length 1.
    units: [Block; 2],
    inverse_lengths: Vec<f32>,
    errors: Block,
    spare: Block,
    /// The pairs of examples that share a text.
    twins: Buffer<(usize, usize)>,
}

impl Loss {
    /// Adds the negative gradient of each of `texts` to `pulls`, and returns the summed loss.
    pub fn of(
        &mut self,
        on: Kernel,
        levels: &[Level],
        sources: &[[u64; 2]],
        texts: &Block,
        pulls: &mut Block,
    ) -> Result<f32> {
        let (size, mut loss) = (sources.len(), 0.0);
        self.twins.clear();
        for (i, a) in sources.iter().enumerate() {
            for (j, b) in sources[..i].iter().enumerate() {
                if (a[0] == b[0]) | (a[0] == b[1]) | (a[1] == b[0]) | (a[1] == b[1]) {
                    self.twins.push((i, j))?;
                }
            }
        }
        for level in levels {
            self.normalize(on, texts, size, level.dim)?;
            self.spare.transpose(&self.units[1])?;
            self.errors.multiply(on, &self.units[0], false, &self.spare)?;
            loss += level.weight * self.softmax(on, size, level.scale);
            for side in 0..2 {
                self.spare.multiply(on, &self.errors, side == 1, &self.units[1 - side])?;
                for at in 0..size {
                    // A cosine does not change along the vector itself.
                    let (pull, unit) = (self.spare.row(at), self.units[side].row(at));
                    let text = side * size + at;
                    let scale = -level.weight * level.scale * self.inverse_lengths[text];
                    add(on, pulls.row_mut(text), scale, pull);
                    add(on, pulls.row_mut(text), -scale * dot(on, pull, unit), unit);
                }
            }
        }
        Ok(loss)
    }

    fn normalize(&mut self, on: Kernel, texts: &Block, size: usize, dim: usize) -> Result<()> {
        self.inverse_lengths.clear();
        for (side, units) in self.units.iter_mut().enumerate() {
            units.reshape(size, dim)?;
            for at in 0..size {
                let unit = units.row_mut(at);
                let text = &texts.row(side * size + at)[..unit.len()];
                let square = dot(on, text, text);
                let inverse = if square == 0.0 { 0.0 } else { square.sqrt().recip() };
                unit.fill(Line::default());
                add(on, unit, inverse, text);
                self.inverse_lengths.push(inverse);
            }
        }
        Ok(())
    }

    /// Turns the cosines into the loss's derivatives by the scaled cosines, and returns the loss.
    fn softmax(&mut self, on: Kernel, size: usize, scale: f32) -> f32 {
        let errors = &mut self.errors;
        errors.exponentiate(on, scale);
        for &(i, j) in &self.twins {
            (errors.floats_mut(i)[j], errors.floats_mut(j)[i]) = (0.0, 0.0);
        }
        let mut loss = 0.0;
        for i in 0..size {
            let row = errors.floats_mut(i);
            let inverse = sum(row).recip();
            row.iter_mut().for_each(|z| *z *= inverse);
            loss -= row[i].ln();
            row[i] -= 1.0;
        }
        loss
    }
}

/// In eight lanes, so that no addition waits for the one before it.
fn sum(values: &[f32]) -> f32 {
    let ((whole, rest), mut lanes) = (values.as_chunks::<8>(), [0.0; 8]);
    whole.iter().for_each(|eight| lanes.iter_mut().zip(eight).for_each(|(sum, z)| *sum += z));
    lanes.iter().chain(rest).sum()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::random::Random;

    const SIZE: usize = 19;
    const DIM: usize = 21;
    const LEVELS: [Level; 2] =
        [Level { dim: 16, scale: 3.0, weight: 0.25 }, Level { dim: DIM, scale: 7.0, weight: 0.75 }];

    fn plain_loss(texts: &[Vec<f64>], sources: &[[u64; 2]]) -> f64 {
        let of_level = |level: &Level| {
            let dot =
                |a: usize, b: usize| (0..level.dim).map(|k| texts[a][k] * texts[b][k]).sum::<f64>();
            let z = |i: usize, j: usize| {
                let cosine = dot(i, SIZE + j) / (dot(i, i) * dot(SIZE + j, SIZE + j)).sqrt();
                let is_twin = i != j && sources[i].iter().any(|hash| sources[j].contains(hash));
                if is_twin { 0.0 } else { (f64::from(level.scale) * cosine).exp() }
            };
            let of_example = |i| ((0..SIZE).map(|j| z(i, j)).sum::<f64>() / z(i, i)).ln();
            f64::from(level.weight) * (0..SIZE).map(of_example).sum::<f64>()
        };
        LEVELS.iter().map(of_level).sum()
    }

    #[test]
    fn every_kernel_gives_the_plain_loss_and_its_finite_differences() {
        let (mut random, mut texts, mut pulls) =
            (Random::new(1), Block::default(), Block::default());
        texts.reshape(2 * SIZE, DIM).unwrap();
        pulls.reshape(2 * SIZE, DIM).unwrap();
        (0..2 * SIZE).for_each(|text| texts.floats_mut(text).fill_with(|| random.within(1.0)));
        let mut wide: Vec<Vec<f64>> = (0..2 * SIZE)
            .map(|text| texts.floats_mut(text).iter().map(|&x| x.into()).collect())
            .collect();
        // Some share an answer, some a query, and one's query is another's answer.
        let sources: Vec<_> = (0..SIZE as u64).map(|i| [i % 17, 16 + i % 15]).collect();
        let expected = plain_loss(&wide, &sources);
        for kernel in Kernel::available() {
            pulls.clear();
            let loss = Loss::default().of(kernel, &LEVELS, &sources, &texts, &mut pulls).unwrap();
            assert!((f64::from(loss) / expected - 1.0).abs() < 1e-4, "{}", kernel.name());
            for text in 0..2 * SIZE {
                let k = text % DIM;
                wide[text][k] += 1e-6;
                let slope = (plain_loss(&wide, &sources) - expected) / 1e-6;
                wide[text][k] -= 1e-6;
                assert!((slope + f64::from(pulls.floats_mut(text)[k])).abs() < 1e-3);
            }
        }
    }
}
