//! DeepWalk's and node2vec's random walks.
//!
//! Having come from t to v, node2vec steps to x in proportion to w(v, x) b(x). The bias b is 1/p
//! if x is t, 1 if t has an edge to x, and 1/q otherwise. With p = q = 1, that is DeepWalk.

use std::path::Path;

use super::graph::{Graph, Neighbors, uniform};
use crate::error::Result;
use crate::math::random::Random;
use crate::memory::{Buffer, Held};
use crate::parallel::{self, ThreadPool};
use crate::spill::SpillBuffer;

/// A thread takes this many walks a step at a time, so that their cache misses overlap.
const WALKS_PER_TASK: usize = 32;
const STEPS_PER_BATCH: usize = 1 << 21;
const RESIDENT_BYTES: usize = 1 << 20;
/// Fills the places after a dead end. No node has this number.
const ENDED: u32 = u32::MAX;

pub struct Walker<'a> {
    pub graph: &'a Graph,
    /// The most nodes in a walk, at least 1.
    pub length: usize,
    pub per_node: usize,
    pub p: f64,
    pub q: f64,
    pub seed: u64,
}

impl Walker<'_> {
    /// The nodes of all walks, and the position after each walk. There are `per_node` rounds, each
    /// from every node of `origins` in a new order. A walk depends on the seed and its number alone.
    pub fn walk(
        &self,
        origins: &[u32],
        temp_dir: &Path,
        pool: &ThreadPool,
    ) -> Result<(Held<u32>, Held<u64>)> {
        let mut ids = SpillBuffer::new(RESIDENT_BYTES, temp_dir);
        let mut ends = SpillBuffer::new(RESIDENT_BYTES, temp_dir);
        let total = origins.len().saturating_mul(self.per_node);
        let batch = STEPS_PER_BATCH.div_ceil(self.length).min(total).max(1);
        let mut steps = Buffer::<u32>::zeros(batch * self.length)?;
        let mut batch_ends = Buffer::with_capacity(batch)?;
        let (mut order, mut shuffling) =
            (Buffer::copy_of(origins)?, Random::new(self.seed).fork(0));

        for first in (0..total).step_by(batch) {
            let walks = batch.min(total - first);
            let steps = &mut steps[..walks * self.length];
            for (number, walk) in (first..).zip(steps.chunks_mut(self.length)) {
                let place = number % order.len();
                if place == 0 {
                    shuffling.shuffle(&mut order);
                }
                walk[0] = order[place];
            }
            let tasks = steps.chunks_mut(WALKS_PER_TASK * self.length).enumerate();
            parallel::for_each(tasks, |(task, steps)| {
                self.extend(first + task * WALKS_PER_TASK, steps, pool)
            })?;

            let mut kept = 0;
            batch_ends.clear();
            for start in (0..steps.len()).step_by(self.length) {
                let taken = steps[start..][..self.length].partition_point(|&node| node != ENDED);
                steps.copy_within(start..start + taken, kept);
                kept += taken;
                batch_ends.push((ids.end() + kept) as u64)?;
            }
            ids.append(&steps[..kept])?;
            ends.append(&batch_ends)?;
            pool.advance(walks as u64);
        }
        Ok((ids.finish()?, ends.finish()?))
    }

    /// Completes the walks numbered from `first`, whose first nodes are in place.
    fn extend(&self, first: usize, steps: &mut [u32], pool: &ThreadPool) -> Result<()> {
        let source = Random::new(self.seed).fork(1);
        let mut randoms: [Random; WALKS_PER_TASK] =
            std::array::from_fn(|walk| source.fork((first + walk) as u64));
        let is_biased = self.p != 1.0 || self.q != 1.0;
        let bias = Bias { back: 1.0 / self.p, away: 1.0 / self.q };
        for step in 1..self.length {
            pool.check()?;
            for (walk, random) in steps.chunks_exact_mut(self.length).zip(&mut randoms) {
                let here = walk[step - 1];
                let choices = (here != ENDED).then(|| self.graph.neighbors(here));
                walk[step] = match choices.filter(|choices| !choices.nodes.is_empty()) {
                    None => ENDED,
                    Some(choices) if is_biased && step > 1 => {
                        let previous = walk[step - 2];
                        bias.draw(choices, previous, self.graph.neighbors(previous), random)
                    }
                    Some(choices) => choices.draw(random),
                };
            }
        }
        Ok(())
    }
}

/// 1/p and 1/q.
struct Bias {
    back: f64,
    away: f64,
}

impl Bias {
    /// Rejection sampling, which needs no table for each edge: draw x by its weight and a height
    /// below the ceiling, and accept if the height is below b(x). `near` is what t leads to.
    #[inline]
    fn draw(&self, choices: Neighbors, previous: u32, near: Neighbors, random: &mut Random) -> u32 {
        let of = |node: u32| match node == previous {
            true => self.back,
            false if near.place_of(node).is_some() => 1.0,
            false => self.away,
        };
        let (floor, ceiling) = (self.away.min(1.0), self.away.max(1.0));
        // One edge should not raise the ceiling of all, so the part of the way back that lies
        // above it is drawn separately.
        let way_back = (self.back > ceiling).then(|| choices.place_of(previous)).flatten();
        let excess = way_back.map_or(0.0, |place| choices.weight(place) * (self.back - ceiling));
        let area = choices.total_weight() * ceiling + excess;
        for _ in choices.nodes {
            if excess > 0.0 && uniform(random) * area < excess {
                return previous;
            }
            let (node, height) = (choices.draw(random), uniform(random) * ceiling);
            if (height < floor && node != previous) || height < of(node) {
                return node;
            }
        }

        // An extreme p or q can reject nearly every draw. By now a pass over all the choices is no
        // dearer than what was spent, and it has the same distribution.
        let share = |(place, &node): (usize, &u32)| choices.weight(place) * of(node);
        let shares = choices.nodes.iter().enumerate().map(share);
        let mut point = uniform(random) * shares.clone().sum::<f64>();
        let passed = shares.take_while(|share| {
            point -= share;
            point >= 0.0
        });
        choices.nodes[passed.count().min(choices.nodes.len() - 1)]
    }
}
