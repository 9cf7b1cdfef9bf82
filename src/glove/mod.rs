//! Co-occurrence counting, and GloVe's training on the counts.

pub mod count;
mod shard;
pub mod sparse;
pub mod spool;
mod sums;
pub mod tiles;
pub mod train;
