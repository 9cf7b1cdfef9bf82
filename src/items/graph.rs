//! A graph as each node's sorted list of neighbours (compressed sparse rows).

use super::groups::Groups;
use crate::error::{Error, Result};
use crate::math::random::Random;
use crate::memory::Buffer;
use crate::parallel::ThreadPool;

pub struct Edges<'a> {
    pub nodes: usize,
    /// Each edge's source and target.
    pub ends: &'a [[u32; 2]],
    /// Positive and finite.
    pub weights: Option<&'a [f64]>,
    pub directed: bool,
}

pub struct Graph {
    starts: Buffer<usize>,
    targets: Buffer<u32>,
    /// The running sum of the weights in each node's list. Empty without weights.
    cumulative: Buffer<f64>,
}

impl Graph {
    /// The weights of a repeated edge add up. Without weights, it counts once.
    pub fn new(edges: &Edges, pool: &ThreadPool) -> Result<Self> {
        let &Edges { nodes, ends, weights, directed } = edges;
        if ends.as_flattened().iter().any(|&node| node as usize >= nodes)
            || weights.is_some_and(|weights| weights.len() != ends.len())
        {
            return Err(Error::Invalid("the edges do not match their nodes or weights".into()));
        }
        // (source, target, edge) for each direction in which an edge leads.
        let arcs = ends.iter().enumerate().flat_map(move |(edge, &[from, to])| {
            let directions = if directed || from == to { 1 } else { 2 };
            [(from, to, edge), (to, from, edge)].into_iter().take(directions)
        });
        let Some(weights) = weights else {
            let lists = Groups::new(nodes, arcs.map(|(from, to, _)| (from, to)), pool)?;
            return Self::merged(&lists, |&to| to, None, pool);
        };
        let arcs = arcs.map(|(from, to, edge)| (from, [u64::from(to), weights[edge].to_bits()]));
        let weight: fn(&[u64; 2]) -> f64 = |arc| f64::from_bits(arc[1]);
        Self::merged(&Groups::new(nodes, arcs, pool)?, |arc| arc[0] as u32, Some(weight), pool)
    }

    fn merged<T>(
        lists: &Groups<T>,
        target: impl Fn(&T) -> u32,
        weight: Option<fn(&T) -> f64>,
        pool: &ThreadPool,
    ) -> Result<Self> {
        let mut starts = Buffer::with_capacity(lists.starts.len())?;
        let mut targets = Buffer::with_capacity(lists.values.len())?;
        let mut cumulative = Buffer::with_capacity(weight.map_or(0, |_| lists.values.len()))?;
        starts.push(0)?;
        for bounds in lists.starts.windows(2) {
            pool.check()?;
            let mut sum = 0.0;
            let list = &lists.values[bounds[0]..bounds[1]];
            for repeats in list.chunk_by(|a, b| target(a) == target(b)) {
                targets.push(target(&repeats[0]))?;
                if let Some(weight) = weight {
                    sum += repeats.iter().map(weight).sum::<f64>();
                    cumulative.push(sum)?;
                }
            }
            starts.push(targets.len())?;
        }
        Ok(Self { starts, targets, cumulative })
    }

    #[inline(always)]
    pub fn neighbors(&self, node: u32) -> Neighbors<'_> {
        let list = self.starts[node as usize]..self.starts[node as usize + 1];
        let cumulative = self.cumulative.get(list.clone()).unwrap_or_default();
        Neighbors { nodes: &self.targets[list], cumulative }
    }
}

/// Where one node's edges lead.
#[derive(Clone, Copy)]
pub struct Neighbors<'a> {
    pub nodes: &'a [u32],
    cumulative: &'a [f64],
}

impl Neighbors<'_> {
    /// A neighbour, in proportion to its edge's weight. There must be one.
    #[inline(always)]
    pub fn draw(&self, random: &mut Random) -> u32 {
        let Some((total, others)) = self.cumulative.split_last() else {
            return self.nodes[random.below(self.nodes.len())];
        };
        let point = uniform(random) * total;
        self.nodes[others.partition_point(|&sum| sum <= point)]
    }

    #[inline(always)]
    pub fn place_of(&self, node: u32) -> Option<usize> {
        self.nodes.binary_search(&node).ok()
    }

    #[inline(always)]
    pub fn weight(&self, place: usize) -> f64 {
        let before = || place.checked_sub(1).map_or(0.0, |before| self.cumulative[before]);
        self.cumulative.get(place).map_or(1.0, |sum| sum - before())
    }

    #[inline(always)]
    pub fn total_weight(&self) -> f64 {
        self.cumulative.last().copied().unwrap_or(self.nodes.len() as f64)
    }
}

/// Uniform in `[0, 1)`.
#[inline(always)]
pub(super) fn uniform(random: &mut Random) -> f64 {
    (random.bits() >> 11) as i64 as f64 / (1u64 << 53) as f64
}
