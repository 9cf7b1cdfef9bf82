//! From a text's scores to its labels' probabilities.
//!
//! They are float64, since float32 rounds every confident one to 1. The loops have no calls and no
//! branches, so that they compile to vector instructions.
#![allow(clippy::needless_range_loop)] // an iterator adapter may not be inlined

use super::bags::Evidence;
use super::calibration::Calibration;

/// The margin at which a label that is judged by itself has even odds.
const EVEN_ODDS_MARGIN: f64 = 0.35;
const CORNER_ROUNDING: f64 = 0.002;
const TABLE_REACH: f32 = 8.0;
const TABLE_STEPS_PER_UNIT: f32 = 32.0;

#[derive(serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Link {
    Softmax,
    Sigmoid,
    /// fastText rounds a score down to a step of its table, and beyond the table gives 0 or 1.
    TabledSigmoid,
    /// For the hinge loss in a file of version 1, where labels exclude each other.
    Margins,
    /// The same, where each label is judged by itself.
    OwnMargins,
    #[serde(skip)]
    Calibrated(Calibration),
}

impl Link {
    /// Whether a text's labels share one probability between them.
    pub fn is_exclusive(&self) -> bool {
        match self {
            Self::Calibrated(calibration) => calibration.is_exclusive,
            _ => matches!(self, Self::Softmax | Self::Margins),
        }
    }

    #[inline(always)]
    pub fn probabilities(&self, scores: &[f32], evidence: Evidence, out: &mut [f64]) {
        match self {
            Self::Softmax => {
                let highest = f64::from(highest(scores));
                each(scores, out, |score| exp(f64::from(score) - highest));
                normalize(out);
            }
            Self::Sigmoid => each(scores, out, |score| sigmoid(score.into())),
            Self::TabledSigmoid => each(scores, out, tabled_sigmoid),
            Self::Margins => {
                each(scores, out, odds_of_margin);
                normalize(out);
            }
            Self::OwnMargins => each(scores, out, |score| {
                let odds = odds_of_margin(score);
                odds / (odds + (2.0 * EVEN_ODDS_MARGIN).powi(3))
            }),
            Self::Calibrated(calibration) => calibration.probabilities(scores, evidence, out),
        }
    }
}

#[inline(always)]
pub fn each(scores: &[f32], out: &mut [f64], function: impl Fn(f32) -> f64) {
    let out = &mut out[..scores.len()];
    for at in 0..scores.len() {
        out[at] = function(scores[at]);
    }
}

/// Folds eight lanes side by side, which the compiler may not do for floats by itself.
#[inline(always)]
fn fold_lanes<T: Copy>(values: &[T], start: T, join: impl Fn(T, T) -> T) -> T {
    let ((groups, rest), mut lanes) = (values.as_chunks::<8>(), [start; 8]);
    for group in groups {
        for lane in 0..8 {
            lanes[lane] = join(lanes[lane], group[lane]);
        }
    }
    lanes.iter().chain(rest).fold(start, |folded, &value| join(folded, value))
}

#[inline(always)]
pub fn highest(scores: &[f32]) -> f32 {
    fold_lanes(scores, f32::MIN, |a, b| if a > b { a } else { b })
}

#[inline(always)]
pub fn normalize(odds: &mut [f64]) {
    let scale = fold_lanes(odds, 0.0, |a, b| a + b).recip();
    for at in 0..odds.len() {
        odds[at] *= scale;
    }
}

/// e^x to ten digits, with x clamped to ±300 so that products stay finite and normal.
#[inline(always)]
pub fn exp(x: f64) -> f64 {
    // e^x = 2^n e^r. Adding 1.5 · 2^52 rounds n into the low bits of a float.
    const ROUNDER: f64 = 6_755_399_441_055_744.0;
    let x = x.clamp(-300.0, 300.0);
    let n = x * std::f64::consts::LOG2_E + ROUNDER;
    let r = x - (n - ROUNDER) * std::f64::consts::LN_2;
    // Taylor's series, in pairs of terms so that they do not wait for each other.
    let (r2, pair) = (r * r, |a: f64, b: f64| a.recip() + b.recip() * r);
    let high = pair(24.0, 120.0) + r2 * (pair(720.0, 5040.0) + r2 * pair(40320.0, 362_880.0));
    let power = pair(1.0, 1.0) + r2 * pair(2.0, 6.0) + r2 * r2 * high;
    f64::from_bits(power.to_bits().wrapping_add(n.to_bits() << 52))
}

#[inline(always)]
fn sigmoid(score: f64) -> f64 {
    (1.0 + exp(-score)).recip()
}

#[inline(always)]
fn tabled_sigmoid(score: f32) -> f64 {
    let step = ((score + TABLE_REACH) * TABLE_STEPS_PER_UNIT).floor();
    let chance = sigmoid(f64::from(step / TABLE_STEPS_PER_UNIT - TABLE_REACH));
    let beyond = if score > 0.0 { 1.0 } else { 0.0 };
    if score.abs() > TABLE_REACH { beyond } else { chance }
}

/// On held-out texts, a label's odds went with about the cube of its margin's positive part. That
/// part's corner is rounded, so that negative margins keep their order.
#[inline(always)]
fn odds_of_margin(margin: f32) -> f64 {
    let margin = f64::from(margin);
    let twice_positive = ((margin * margin + CORNER_ROUNDING).sqrt() + margin).max(1e-9);
    twice_positive * twice_positive * twice_positive
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_exponential_has_ten_digits() {
        assert_eq!(exp(0.0), 1.0);
        for x in (-3000..3000).map(|tenths| f64::from(tenths) / 10.0) {
            assert!((exp(x) / x.exp() - 1.0).abs() < 1e-10, "{x}");
        }
    }
}
