//! Calibrated probabilities, from the hinge's scores. `_classifier/calibration.py` explains the
//! terms, and fits them.
#![allow(clippy::needless_range_loop)] // an iterator adapter may not be inlined

use super::bags::Evidence;
use super::link::{each, exp, highest, normalize};

/// The middle and the width of each of the two S-shaped terms.
const BENDS: [(f64, f64); 2] = [(0.0, 0.3), (0.17, 0.1)];
/// Beyond odds of about e^7 against all other labels, no sample can vouch for a probability.
const SURE_LOGIT: f64 = 7.0;
/// Trust falls quickly to this, below the usual thresholds of a filter, and then slowly.
const DOUBT: f64 = 0.6;
/// Even the least familiar text keeps its labels in the order of their scores.
const LEAST_TRUST: f64 = 0.01;

pub struct Calibration {
    /// By rising length: that length, and its slope, two bends, offset and least familiarity.
    pub knots: Vec<[f64; 6]>,
    pub is_exclusive: bool,
    /// Without subwords, an n-gram of unknown words has a row only if its hash collides.
    pub has_subwords: bool,
}

impl Calibration {
    fn at(&self, length: f64) -> [f64; 6] {
        let above = self.knots.partition_point(|knot| knot[0] <= length);
        match (above.checked_sub(1).map(|below| self.knots[below]), self.knots.get(above)) {
            (Some(low), Some(high)) => {
                let share = (length - low[0]) / (high[0] - low[0]);
                // A fragment is often unfamiliar, but a whole text that is a little longer is not.
                let shares = |at| if at < 5 { share } else { (2.0 * share - 0.2).clamp(0.0, 1.0) };
                std::array::from_fn(|at| low[at] + shares(at) * (high[at] - low[at]))
            }
            (low, high) => low.or(high.copied()).unwrap_or_default(),
        }
    }

    #[inline(always)]
    pub fn probabilities(&self, scores: &[f32], evidence: Evidence, out: &mut [f64]) {
        let Evidence { known_words, unknown_words, known_ngrams, unknown_ngrams } = evidence;
        let words = f64::from(known_words) + f64::from(unknown_words);
        let ngrams = f64::from(known_ngrams) + f64::from(unknown_ngrams);
        let [_, slope, low, high, offset, familiar] = self.at((words + ngrams).ln_1p());
        let (best, labels) = (f64::from(highest(scores)), scores.len() as f64);
        let logit = |score: f64| {
            let bend =
                |(middle, width): (f64, f64)| (score - middle) / ((score - middle).abs() + width);
            slope * score + low * bend(BENDS[0]) + high * bend(BENDS[1]) + offset
        };
        let sure = SURE_LOGIT + labels.ln();
        if self.is_exclusive {
            let top = logit(best);
            each(scores, out, |score| odds_behind(top - logit(score.into()), sure));
            normalize(out);
        } else {
            each(scores, out, |score| {
                let logit = logit(score.into());
                let odds = odds_behind(logit.abs(), sure);
                (if logit > 0.0 { 1.0 } else { odds }) / (1.0 + odds)
            });
        }

        let share = |known: u32, all: f64| (f64::from(known) + 1.0) / (all + 1.0);
        let familiarity = best * share(known_words, words) * share(known_ngrams, ngrams);
        let trust = if known_words == 0 && (known_ngrams == 0 || !self.has_subwords) {
            LEAST_TRUST
        } else if familiar > 0.0 {
            let ratio = (familiarity / familiar).clamp(0.0, 1.0);
            (ratio.powi(2) * (DOUBT + (1.0 - DOUBT) * ratio.powi(16))).max(LEAST_TRUST)
        } else {
            1.0
        };
        // Where no label need apply, that is one more outcome.
        let even = (1.0 - trust) / (labels + f64::from(u8::from(!self.is_exclusive)));
        for at in 0..out.len() {
            out[at] = trust * out[at] + even;
        }
    }
}

/// e^-gap, which beyond `sure` falls only as 1 / gap, so that no probability is rounded to 1.
#[inline(always)]
fn odds_behind(gap: f64, sure: f64) -> f64 {
    let near = if gap < sure { gap } else { sure };
    exp(-near) / (1.0 + (gap - near))
}
