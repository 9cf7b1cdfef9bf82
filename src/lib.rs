//! The core of wordvec_rs: corpora become token ids, and trainers turn ids into matrices.
//!
//! Defaults and the validation of options live in the Python layer; the core takes resolved values.

pub mod classifier;
pub mod contrastive;
pub mod cooccurrence;
pub mod corpus;
pub mod documents;
pub mod error;
pub mod formats;
pub mod glove;
pub mod items;
pub mod keys;
pub mod mapping;
pub mod math;
pub mod memory;
pub mod parallel;
#[cfg(all(feature = "python", not(test)))]
mod python;
pub mod search;
pub mod spill;
pub mod tables;
pub mod train;
pub mod word2vec;

// The benchmarks' smoke runs are unit tests, which saves compiling the crate once more for them.
#[cfg(test)]
extern crate self as wordvec_rs;
#[cfg(test)]
#[path = "../benches/kernels.rs"]
mod kernels_benchmark;
