//! How a run groups its work, which decides its speed and not its objective.

use super::losses::Loss;
use super::losses::noise_pool::Recycling;
use super::{Model, Settings};
use crate::math::kernels::panel::{MAX_BATCHES, MAX_EXAMPLES};
use crate::math::kernels::window::MAX_INPUTS;
use crate::train::stability::{allows_overlap, allows_shared_noise, batch_examples};

/// A table of fewer floats than this stays in the cache.
const CACHED_FLOATS: usize = 1 << 18;
const LONGEST_LAP: usize = 1024;

/// The examples that a window makes.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// Skip-gram, by target: each neighbour's row predicts the centre, in place.
    NeighboursPredictCentre,
    /// The same pairs of words, by input: one example, with the neighbours as its targets. The full
    /// softmax then scores its rows once for each centre.
    CentrePredictsNeighbours,
    /// CBOW: one example, with the mean or sum of the neighbours as its hidden vector.
    WindowPredictsCentre,
}

#[derive(Clone, Copy)]
pub struct Shape {
    pub form: Form,
    /// How many centres have their input rows found at once.
    pub segment: usize,
    /// A segment's windows are taken this far apart, so that those which share noise words have
    /// different inputs.
    pub stride: usize,
    /// The windows in a step, and the most targets of an example.
    pub windows: usize,
    pub targets: usize,
    /// For each centre, about how many times a row that examples share is written: a noise row
    /// for each of its `negative` draws, or each row of the softmax.
    pub shared_writes: f64,
    pub recycling: Recycling,
}

impl Shape {
    /// `repeats` is the chance that a token has a given busy input row.
    pub fn choose(
        settings: &Settings,
        losses: &[Box<dyn Loss>],
        words: usize,
        has_parts: bool,
        repeats: f64,
    ) -> Self {
        let (span, negative) = (settings.span(), settings.losses.negative);
        let takes_windows = losses.iter().all(|loss| loss.on_windows().is_some());
        let targets = losses.iter().map(|loss| loss.most_targets()).min().unwrap_or(1);
        let batch = |targets_each: f64| {
            let limits = losses.iter().map(|loss| loss.most_examples(targets_each));
            limits.fold(batch_examples(repeats), usize::min)
        };
        let neighbours = span as f64 * if settings.shrink_windows { 0.6 } else { 1.0 };

        if settings.model != Model::Skipgram {
            // Windows that overlap push the same inputs from the same start, along the same noise.
            let (mut windows, mut stride) = (batch(1.0), MAX_BATCHES);
            let rate = settings.sgd.learning_rate;
            let pushes = |windows: usize, stride| (neighbours / stride as f64).min(windows as f64);
            // Through the parts that they share, words also push each other.
            if has_parts && !allows_overlap(rate, 2.0 * pushes(windows, stride)) {
                windows = windows.div_ceil(2);
            }
            while windows > 1 && !allows_overlap(rate, pushes(windows, stride)) {
                (windows, stride) = (windows / 2, stride * 2);
            }
            let (form, segment) = (Form::WindowPredictsCentre, windows * stride);
            let owns_noise = !has_parts
                && !allows_shared_noise(rate)
                && (1..=LONGEST_LAP / MAX_EXAMPLES).contains(&negative);
            let lap = ((segment + span) * negative).max(MAX_EXAMPLES * negative).min(LONGEST_LAP);
            Self {
                form,
                segment,
                stride,
                windows,
                targets,
                shared_writes: if owns_noise { 1.0 } else { 1.0 / windows as f64 },
                recycling: if owns_noise { Recycling { lap, uses: 16 } } else { Recycling::NONE },
            }
        } else if takes_windows {
            // Two halves of the segment take turns.
            let half = (span + 1).clamp(MAX_EXAMPLES, 64);
            let draws_per_stay = span * span.div_ceil(MAX_INPUTS) * negative;
            let recycles =
                words * settings.sgd.dim > CACHED_FLOATS && draws_per_stay <= LONGEST_LAP;
            let lap = draws_per_stay.max(Recycling::NONE.lap);
            // Each use serves two windows. Subwords lose quality to more than four in all.
            let uses = if has_parts { 2 } else { 4 };
            Self {
                form: Form::NeighboursPredictCentre,
                segment: 2 * half,
                stride: if negative > 0 { half } else { 1 },
                windows: (4096 / span.max(1) / negative.max(1)).clamp(2, MAX_EXAMPLES) / 2 * 2,
                targets,
                shared_writes: 0.5,
                recycling: if recycles { Recycling { lap, uses } } else { Recycling::NONE },
            }
        } else {
            let targets_each = neighbours.clamp(1.0, targets as f64);
            let windows = batch(targets_each);
            let spread = if has_parts { 2 } else { MAX_BATCHES };
            Self {
                form: Form::CentrePredictsNeighbours,
                // Wide windows take several passes, and the later ones should still fill batches.
                segment: if span <= targets { windows } else { windows * spread },
                stride: 1,
                windows,
                targets,
                shared_writes: 1.0 / windows as f64,
                recycling: Recycling::NONE,
            }
        }
    }
}
