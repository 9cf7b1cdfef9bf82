//! What every long run shares: its threads, and the shape of a trainer.

mod crew;
mod trainer;

pub use crew::Crew;
pub use trainer::{Tally, Trainer};
