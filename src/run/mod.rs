//! What every long run shares: its threads, its schedule, replicas, and the shape of a trainer.

mod crew;
pub mod exchange;
pub mod replica;
pub mod schedule;
mod trainer;

pub use crew::Crew;
pub use trainer::{Tally, Trainer};
