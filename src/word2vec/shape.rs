//! How a run groups its work, which decides its speed and not its objective.

use super::losses::Loss;
use super::losses::noise::Recycling;
use super::{Model, Settings};
use crate::math::fixed::Format;
use crate::math::kernels::panel::MAX_EXAMPLES;
use crate::math::kernels::window::MAX_INPUTS;
use crate::train::stability::most_pushes;

/// A table of fewer floats than this stays in the cache.
const CACHED_FLOATS: usize = 1 << 18;
const SHORTEST_LAP: usize = 128;
const LONGEST_LAP: usize = 1024;
/// The centres in a segment of CBOW, by the width of its windows.
const CBOW_SEGMENTS: (f64, f64) = (64.0, 256.0);

/// Means that are taken from the same rows do not wait for each other.
pub const MEANS_AT_ONCE: usize = 8;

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
    /// The same, with each window's mean trained in place, as packed rows need.
    MeanPredictsCentre,
}

#[derive(Clone, Copy)]
pub struct Shape {
    pub form: Form,
    /// How many centres have their input rows found at once.
    pub segment: usize,
    /// The batches in a segment. With running sums, a batch's examples are this far apart, so that
    /// few of them have an input in common.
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
        format: Format,
    ) -> Self {
        let (span, negative) = (settings.span(), settings.losses.negative);
        let takes_windows = losses.iter().all(|loss| loss.on_windows().is_some());
        let targets = losses.iter().map(|loss| loss.most_targets()).min().unwrap_or(1);
        let batch = |targets_each: f64| {
            // A batch should hold a busy row about once.
            let most = ((1.0 / repeats) as usize).clamp(4, MAX_EXAMPLES);
            losses.iter().map(|loss| loss.most_examples(targets_each)).fold(most, usize::min)
        };

        let is_cbow = settings.model != Model::Skipgram;
        if is_cbow && format == Format::Float {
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
            let draws_per_stay =
                span * negative * if is_cbow { 1 } else { span.div_ceil(MAX_INPUTS) };
            let recycles =
                words * settings.sgd.dim > CACHED_FLOATS && draws_per_stay <= LONGEST_LAP;
            let lap = draws_per_stay.max(SHORTEST_LAP);
            // Subwords lose quality to more than four.
            let uses = if has_parts { 4 } else { 8 };
            let (form, windows) = match is_cbow {
                true => {
                    let most = most_pushes(settings.sgd.learning_rate) as usize;
                    (Form::MeanPredictsCentre, most.clamp(1, MEANS_AT_ONCE))
                }
                false => {
                    let windows = 4096 / span.max(1) / negative.max(1);
                    (Form::NeighboursPredictCentre, windows.clamp(1, MAX_EXAMPLES))
                }
            };
            let segment = 2 * (span + 1).clamp(MAX_EXAMPLES, 64);
            let segment = if is_cbow { segment.next_multiple_of(windows) } else { segment };
            Self {
                form,
                segment,
                stride: segment.div_ceil(windows),
                windows,
                targets,
                // A copy slows a row down, so a draw counts as half: most come again from the cache.
                shared_writes: 0.5,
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
