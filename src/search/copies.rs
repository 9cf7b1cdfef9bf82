//! Groups of documents that have nearly the same words, without comparing every pair.
//!
//! Documents are sorted by a few MinHashes of their words, so that those with many words in common
//! are often side by side (an LSH forest; Bawa et al., 2005). Only such neighbours are compared.

use std::cmp::Ordering;

use rayon::prelude::*;

use super::postings::{Postings, damaged};
use crate::error::Result;
use crate::math::random::Random;
use crate::memory::Buffer;
use crate::parallel::ThreadPool;

/// Each order of the documents has its own hashes, and is another chance to meet.
const ORDERS: u64 = 32;
const HASHES: usize = 8;
/// How many of the documents before it each one is compared with.
const REACH: usize = 3;

/// Each document's words, ascending, with their counts.
struct Bags {
    starts: Buffer<usize>,
    cells: Buffer<(u32, u16)>,
    idfs: Buffer<f32>,
}

impl Postings {
    /// For each document, the first of its group. A group is whatever near-copies connect.
    pub fn near_copies(&self, threshold: f32, pool: &ThreadPool) -> Result<Buffer<u32>> {
        let (bags, count) = (Bags::of(self)?, self.lengths.len() as u32);
        let mut firsts = Buffer::collect(0..count)?;
        let with_words = (0..count).filter(|&document| !bags.words(document).is_empty());
        let mut sorted = Buffer::collect(with_words.map(|document| ([0; HASHES], document)))?;
        for order in 0..ORDERS {
            pool.check()?;
            let random = Random::new(order);
            let hashes = (0..bags.idfs.len() as u64)
                .map(|word| bytemuck::must_cast([random.at(2 * word), random.at(2 * word + 1)]));
            let hashes: Buffer<[i16; HASHES]> = Buffer::collect(hashes)?;
            sorted.par_iter_mut().for_each(|(least, document)| {
                *least = bags.words(*document).iter().fold([i16::MAX; HASHES], |least, cell| {
                    std::array::from_fn(|at| least[at].min(hashes[cell.0 as usize][at]))
                });
            });
            sorted.sort_unstable();
            for (at, (ours, a)) in sorted.iter().enumerate() {
                for (theirs, b) in &sorted[at.saturating_sub(REACH)..at] {
                    // Each hash agrees with the chance of the Jaccard similarity of their words.
                    let agreeing = ours.iter().zip(theirs).filter(|(x, y)| x == y).count();
                    if agreeing as f32 >= threshold * HASHES as f32 - 1.0 {
                        let roots = [*a, *b].map(|document| root(&mut firsts, document));
                        if roots[0] != roots[1] && bags.similarity(*a, *b) >= threshold {
                            firsts[roots[0].max(roots[1]) as usize] = roots[0].min(roots[1]);
                        }
                    }
                }
            }
        }
        (0..count).for_each(|document| firsts[document as usize] = root(&mut firsts, document));
        Ok(firsts)
    }
}

fn root(parents: &mut [u32], mut node: u32) -> u32 {
    while parents[node as usize] != node {
        parents[node as usize] = parents[parents[node as usize] as usize];
        node = parents[node as usize];
    }
    node
}

impl Bags {
    fn of(postings: &Postings) -> Result<Self> {
        let mut starts = Buffer::<usize>::zeros(postings.lengths.len() + 2)?;
        let words = postings.starts.len().saturating_sub(1);
        for word in 0..words {
            for &document in &postings.documents[postings.places(word)?] {
                *starts.get_mut(document as usize + 2).ok_or_else(damaged)? += 1;
            }
        }
        (1..starts.len()).for_each(|at| starts[at] += starts[at - 1]);
        let (mut cells, mut idfs) =
            (Buffer::filled((0, 0), starts[starts.len() - 1])?, Buffer::new());
        for word in 0..words {
            idfs.push(postings.idf(postings.places(word)?.len()))?;
            for at in postings.places(word)? {
                let next = &mut starts[postings.documents[at] as usize + 1];
                cells[*next] = (word as u32, postings.counts[at]);
                *next += 1;
            }
        }
        Ok(Self { starts, cells, idfs })
    }

    fn words(&self, document: u32) -> &[(u32, u16)] {
        &self.cells[self.starts[document as usize]..self.starts[document as usize + 1]]
    }

    /// The lesser of two shares: of the tokens of both, those that they have in common; and of the
    /// IDF of the lighter, the part that the other has too. The second tells apart texts that fill
    /// in one template, or that share only the common words of their language.
    fn similarity(&self, a: u32, b: u32) -> f32 {
        let (a, b) = (self.words(a), self.words(b));
        let add = |sums: (f64, f64), &(word, count): &(u32, u16)| {
            let count = f64::from(count);
            (sums.0 + count, sums.1 + count * f64::from(self.idfs[word as usize]))
        };
        let (mut i, mut j, mut shared) = (0, 0, (0.0, 0.0));
        while i < a.len() && j < b.len() {
            let order = a[i].0.cmp(&b[j].0);
            if order == Ordering::Equal {
                shared = add(shared, &a[i].min(b[j]));
            }
            (i, j) = (i + usize::from(order.is_le()), j + usize::from(order.is_ge()));
        }
        let [a, b] = [a, b].map(|words| words.iter().fold((0.0, 0.0), add));
        (shared.0 / (a.0 + b.0 - shared.0)).min(shared.1 / a.1.min(b.1)) as f32
    }
}
