//! How a run groups its work, which decides its speed and not its objective.

use super::losses::Loss;
use super::losses::noise::Recycling;
use super::{Model, Settings};
use crate::math::kernels::panel::MAX_EXAMPLES;
use crate::math::kernels::window::MAX_INPUTS;
use crate::train::stability::most_pushes;

/// A table of fewer floats than this stays in the cache.
const CACHED_FLOATS: usize = 1 << 18;
const SHORTEST_LAP: usize = 128;
const LONGEST_LAP: usize = 1024;
/// The centres in a segment of CBOW, by the width of its windows.
const CBOW_SEGMENTS: (f64, f64) = (64.0, 256.0);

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
    /// The examples of a batch are this far apart, so that few of them have an input in common.
    pub stride: usize,
    /// The windows in a batch, and the most targets of an example.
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
            // A batch should hold a busy row about once.
            let most = ((1.0 / repeats) as usize).clamp(4, MAX_EXAMPLES);
            losses.iter().map(|loss| loss.most_examples(targets_each)).fold(most, usize::min)
        };

        if settings.model != Model::Skipgram {
            // A batch's windows all push the noise rows that they share. The kernel takes fours.
            let most = batch(1.0).min(most_pushes(settings.sgd.learning_rate) as usize).max(1);
            let windows = if most < 4 { most } else { most / 4 * 4 };
            let wanted = (4.0 * settings.mean_span()).clamp(CBOW_SEGMENTS.0, CBOW_SEGMENTS.1);
            let stride = 1 << (wanted as usize / windows).ilog2();
            Self {
                form: Form::WindowPredictsCentre,
                segment: windows * stride,
                stride,
                windows,
                targets,
                shared_writes: 1.0 / windows as f64,
                recycling: Recycling::NONE,
            }
        } else if takes_windows {
            let draws_per_stay = span * span.div_ceil(MAX_INPUTS) * negative;
            let recycles =
                words * settings.sgd.dim > CACHED_FLOATS && draws_per_stay <= LONGEST_LAP;
            let lap = draws_per_stay.max(SHORTEST_LAP);
            // Subwords lose quality to more than four.
            let uses = if has_parts { 4 } else { 8 };
            Self {
                form: Form::NeighboursPredictCentre,
                segment: 2 * (span + 1).clamp(MAX_EXAMPLES, 64),
                stride: 1,
                windows: (4096 / span.max(1) / negative.max(1)).clamp(1, MAX_EXAMPLES),
                targets,
                shared_writes: 1.0,
                recycling: if recycles { Recycling { lap, uses } } else { Recycling::NONE },
            }
        } else {
            let windows = batch(settings.mean_span().clamp(1.0, targets as f64));
            Self {
                form: Form::CentrePredictsNeighbours,
                // Wide windows take several passes, and the later ones should still fill batches.
                segment: if span <= targets { windows } else { 2 * windows },
                stride: 1,
                windows,
                targets,
                shared_writes: 1.0 / windows as f64,
                recycling: Recycling::NONE,
            }
        }
    }
}
