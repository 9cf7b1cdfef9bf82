//! What every long run shares: its schedule, its threads and their replicas, and the shape of a
//! trainer.

pub mod exchange;
mod merge;
pub mod objective;
pub mod replica;
mod rounds;
pub mod schedule;
pub mod sgd;
pub mod stability;
mod tables;
pub mod threads;
mod trainer;
pub mod write_frequency;

pub use trainer::{LossTotals, Trainer};
