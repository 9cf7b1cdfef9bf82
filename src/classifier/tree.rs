//! Hierarchical softmax: a label's probability is the product of the turns on its path.
#![allow(clippy::needless_range_loop)] // an iterator adapter may not be inlined

use super::likeliest::Likeliest;
use super::link::exp;
use crate::error::{Error, Result};
use crate::memory::Buffer;

pub struct Tree {
    /// The two children of each node, parents first. Label r is written as !r.
    children: Buffer<[i64; 2]>,
    /// A row for each node. A path turns left with the sigmoid of its score.
    rows: Buffer<f32>,
}

impl Tree {
    pub fn new(children: Buffer<[i64; 2]>, rows: &[f32], dim: usize) -> Result<Self> {
        let nodes = children.len() as i64;
        let fits =
            |node: i64, child| (!nodes..0).contains(&child) || (node + 1..nodes).contains(&child);
        let is_sound = (0..).zip(&children).all(|(node, &[a, b])| fits(node, a) && fits(node, b));
        if !is_sound || rows.len() != children.len() * dim {
            return Err(Error::Invalid("the tree of hierarchical softmax is corrupt".into()));
        }
        Ok(Self { children, rows: Buffer::copy_of(rows)? })
    }

    /// Offers the labels that could be among the likeliest. It takes the likelier turn first, and
    /// leaves a branch that is less likely than they are, so it seldom scores more than a few paths.
    /// `floor` is added to the chance of every turn.
    #[inline(always)]
    pub fn search(
        &self,
        hidden: &[f32],
        floor: f64,
        waiting: &mut Buffer<(i64, f64)>,
        best: &mut Likeliest,
    ) -> Result<()> {
        waiting.push((if self.children.is_empty() { !0 } else { 0 }, 1.0))?;
        while let Some((node, chance)) = waiting.pop() {
            if node < 0 {
                best.offer(!node as u32, chance);
            } else if chance >= best.least {
                let score = dot(&self.rows[node as usize * hidden.len()..], hidden);
                let (turns, first) = (turns(score, floor), usize::from(score <= 0.0));
                for side in [1 - first, first] {
                    waiting.push((self.children[node as usize][side], chance * turns[side]))?;
                }
            }
        }
        Ok(())
    }

    /// Every label's probability, from every node's score. `nodes` has room for three numbers each.
    #[inline(always)]
    pub fn probabilities(&self, scores: &[f32], floor: f64, nodes: &mut [f64], out: &mut [f64]) {
        let (all_turns, nodes) = nodes.split_at_mut(2 * scores.len());
        let (lefts, rights) = all_turns.split_at_mut(scores.len());
        for node in 0..scores.len() {
            [lefts[node], rights[node]] = turns(scores[node], floor);
        }
        self.descend(1.0, nodes, out, |node, chance| [chance * lefts[node], chance * rights[node]]);
    }

    /// Their logarithms, which are exact however near to 1 or 0 the probabilities are.
    pub fn log_probabilities(&self, scores: &[f32], nodes: &mut [f64], out: &mut [f64]) {
        self.descend(0.0, nodes, out, |node, sum| {
            let score = f64::from(scores[node]);
            let likelier = sum - exp(-score.abs()).ln_1p();
            [likelier + score.min(0.0), likelier - score.max(0.0)]
        });
    }

    fn descend(
        &self,
        root: f64,
        nodes: &mut [f64],
        labels: &mut [f64],
        below: impl Fn(usize, f64) -> [f64; 2],
    ) {
        (nodes[0], labels[0]) = (root, root);
        for (node, children) in self.children.iter().enumerate() {
            for (&child, value) in children.iter().zip(below(node, nodes[node])) {
                *if child < 0 {
                    &mut labels[!child as usize]
                } else {
                    &mut nodes[child as usize]
                } = value;
            }
        }
    }
}

/// The chances of turning left and right.
#[inline(always)]
fn turns(score: f32, floor: f64) -> [f64; 2] {
    let odds_of_right = exp(-f64::from(score));
    if floor > 0.0 {
        // fastText's rounding decides which of its least likely labels it gives, and in what order.
        let left = f64::from((1.0 + odds_of_right as f32).recip());
        return [left + floor, 1.0 - left + floor];
    }
    let left = (1.0 + odds_of_right).recip();
    [left, left * odds_of_right]
}

#[inline(always)]
fn dot(row: &[f32], hidden: &[f32]) -> f32 {
    const LANES: usize = 16;
    let (groups, rest) = hidden.as_chunks::<LANES>();
    let (row_groups, row_rest) = row[..hidden.len()].as_chunks::<LANES>();
    let mut sums = [0.0; LANES];
    for at in 0..groups.len() {
        for lane in 0..LANES {
            sums[lane] += groups[at][lane] * row_groups[at][lane];
        }
    }
    let quarter = |lane: usize| (sums[lane] + sums[lane + 8]) + (sums[lane + 4] + sums[lane + 12]);
    let sum = (quarter(0) + quarter(2)) + (quarter(1) + quarter(3));
    rest.iter().zip(row_rest).fold(sum, |sum, (a, b)| sum + a * b)
}
