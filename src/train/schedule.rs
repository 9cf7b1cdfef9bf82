//! An epoch is chunks cut by token position, in a shuffled order, while the learning rate decays.
//!
//! A task's randomness and rate depend only on the seed, the epoch and the task's place.

use std::ops::Range;

use crate::error::Result;
use crate::math::random::Random;
use crate::memory::Buffer;

pub const CHUNK_TOKENS: usize = 8192;

/// A chunk, or a part of one, for one thread to train on.
pub struct Task {
    pub tokens: Range<usize>,
    /// The learning rate at the first token and after the last.
    pub rates: Range<f32>,
    pub random: Random,
    /// The same for a whole epoch, so that neighbouring tasks agree on the tokens that they share.
    pub subsampling: Random,
}

/// A *place* counts along an epoch's shuffled chunks, with [`CHUNK_TOKENS`] to each.
pub struct Schedule {
    tokens: usize,
    epochs: usize,
    rates: Range<f64>,
    random: Random,
    epoch: usize,
    order: Buffer<u32>,
}

impl Schedule {
    pub fn new(tokens: usize, epochs: usize, rates: Range<f64>, random: Random) -> Self {
        Self { tokens, epochs, rates, random, epoch: 0, order: Buffer::new() }
    }

    pub fn chunks(&self) -> usize {
        self.tokens.div_ceil(CHUNK_TOKENS)
    }

    pub fn begin(&mut self, epoch: usize) -> Result<()> {
        if self.order.is_empty() || self.epoch != epoch {
            (self.epoch, self.order) = (epoch, Buffer::collect(0..self.chunks() as u32)?);
            self.random.fork(epoch as u64).fork(0).shuffle(&mut self.order);
        }
        Ok(())
    }

    /// How many places of the whole run come before this one.
    pub fn done(&self, place: usize) -> usize {
        self.epoch * self.chunks() * CHUNK_TOKENS + place
    }

    /// The learning rate falls linearly over the whole run.
    pub fn learning_rate(&self, place: usize) -> f32 {
        let done = self.done(place) as f64 / (self.epochs * self.chunks() * CHUNK_TOKENS) as f64;
        (self.rates.start + (self.rates.end - self.rates.start) * done) as f32
    }

    /// Takes the first of `places`, as far as the end of their chunk.
    pub fn take_task(&self, places: &mut Range<usize>) -> Task {
        let (step, start) = (places.start / CHUNK_TOKENS, places.start);
        places.start = places.end.min((step + 1) * CHUNK_TOKENS);
        let first = self.order[step] as usize * CHUNK_TOKENS;
        // The last chunk is short, and its tokens are spread over all its places.
        let length = CHUNK_TOKENS.min(self.tokens - first);
        let token = |place: usize| first + (place - step * CHUNK_TOKENS) * length / CHUNK_TOKENS;
        let random = self.random.fork(self.epoch as u64);
        Task {
            tokens: token(start)..token(places.start),
            rates: self.learning_rate(start)..self.learning_rate(places.start),
            random: random.fork(1).fork(token(start) as u64),
            subsampling: random.fork(2),
        }
    }
}
