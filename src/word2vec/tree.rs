//! The binary tree of hierarchical softmax.
//!
//! A tree is the two children of each node. Node 0 is the root, parents come before their children,
//! and the word in row r is written !r.

use super::RowLists;
use crate::error::{Error, Result};
use crate::memory::Buffer;

/// Set in a step of a path when the path turns left there. The other bits are the node.
pub const LEFT: u32 = 1 << 31;
/// A Huffman tree is under 100 deep. A stored chain would take memory as the square of its words.
const LONGEST_PATH: usize = 1000;

/// The Huffman tree. Heavier nodes get lower numbers, so the busiest rows come first.
pub fn huffman(counts: &[u64]) -> Result<Buffer<[i64; 2]>> {
    let mut leaves = Buffer::collect(0..counts.len())?;
    leaves.sort_unstable_by_key(|&word| (std::cmp::Reverse(counts[word]), word));
    let nodes = counts.len().saturating_sub(1);
    let (mut children, mut weights) =
        (Buffer::<[i64; 2]>::zeros(nodes)?, Buffer::<u64>::zeros(nodes)?);
    // Nodes are made in order of weight, so the lightest one without a parent is next in line.
    let mut orphans = nodes;
    for node in (0..nodes).rev() {
        for side in [1, 0] {
            let lightest_node = (orphans > node + 1).then(|| weights[orphans - 1]);
            let is_lighter = |&word: &usize| lightest_node.is_none_or(|node| counts[word] <= node);
            let leaf = if leaves.last().is_some_and(is_lighter) { leaves.pop() } else { None };
            orphans -= usize::from(leaf.is_none());
            children[node][side] = leaf.map_or(orphans as i64, |word| !(word as i64));
            weights[node] += leaf.map_or_else(|| weights[orphans], |word| counts[word]);
        }
    }
    Ok(children)
}

/// Each word's path from the root.
pub fn paths(children: &[[i64; 2]]) -> Result<RowLists> {
    let corrupt = || Error::Invalid("the model's tree is corrupt".into());
    let (mut above_node, mut above_word) =
        (Buffer::filled(None, children.len())?, Buffer::filled(None, children.len() + 1)?);
    for (node, pair) in children.iter().enumerate() {
        for (&child, turn) in pair.iter().zip([LEFT, 0]) {
            let above = match child {
                ..0 => above_word.get_mut(!child as usize),
                _ => above_node.get_mut(child as usize).filter(|_| child as usize > node),
            };
            if above.ok_or_else(corrupt)?.replace(node as u32 | turn).is_some() {
                return Err(corrupt());
            }
        }
    }
    let mut lists = RowLists { rows: Buffer::new(), starts: vec![0].into() };
    for last in above_word {
        let start = lists.rows.len();
        lists
            .rows
            .extend(std::iter::successors(last, |step| above_node[(step & !LEFT) as usize]))?;
        if lists.rows.len() - start > LONGEST_PATH {
            return Err(Error::Invalid(format!("the model's tree is over {LONGEST_PATH} deep")));
        }
        lists.rows[start..].reverse();
        lists.starts.push(lists.rows.len() as u64)?;
    }
    Ok(lists)
}
