//! Every kernel that this processor runs, against plain float64 loops.

use super::exp::softmax_steps;
use super::rows::{Blend, blend, copy, merge, spread};
use super::tile::{self, Cells, MAX_INPUTS, MAX_OUTPUTS, Scratch};
use crate::math::matrix::Matrix;
use crate::math::random::Random;
use crate::math::shared::{Row, SharedRows};
use crate::math::simd::Kernel;

const DIMS: [usize; 7] = [1, 15, 16, 17, 48, 100, 300];
const ROWS: usize = MAX_INPUTS + MAX_OUTPUTS;

type Plain = Vec<Vec<f64>>;

fn plain(matrix: &Matrix) -> Plain {
    let widen = |row| matrix.row(row).iter().map(|&value| f64::from(value)).collect();
    (0..matrix.rows()).map(widen).collect()
}

/// Runs `check` for each kernel and dimension, on rows whose dot products are of order 1.
fn for_each_case(check: impl Fn(Kernel, &dyn Fn() -> Matrix)) {
    for kernel in Kernel::available() {
        for dim in DIMS {
            let radius = 2.0 / (dim as f32).powf(0.25);
            check(kernel, &|| Matrix::uniform(ROWS, dim, radius, Random::new(7)).unwrap());
        }
    }
}

fn pick<'a>(table: SharedRows<'a>, rows: &[usize]) -> Vec<Row<'a>> {
    rows.iter().map(|&row| table.row(row)).collect()
}

fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(a, b)| a * b).sum()
}

fn add(target: &mut [f64], scale: f64, source: &[f64]) {
    target.iter_mut().zip(source).for_each(|(value, term)| *value += scale * term);
}

#[track_caller]
fn assert_near(kernel: Kernel, found: &Matrix, expected: &Plain, tolerance: f64) {
    for (found, expected) in plain(found).concat().iter().zip(expected.concat()) {
        assert!((found - expected).abs() <= tolerance, "{}: {found}, {expected}", kernel.name());
    }
    let mut padding = found.padded().chunks(found.stride()).flat_map(|row| &row[found.dim()..]);
    assert!(padding.all(|&value| value == 0.0));
}

/// The rows after one step of logistic regression, and the loss before it.
fn plain_step(old: &Plain, inputs: &[usize], outputs: &[usize], labels: u32) -> (Plain, f64) {
    let (mut new, mut loss) = (old.clone(), 0.0);
    for &input in inputs {
        for (at, &output) in outputs.iter().enumerate() {
            let sign = if labels >> at & 1 == 1 { 1.0 } else { -1.0 };
            let margin = sign * dot(&old[input], &old[output]);
            let step = 0.1 * sign / (1.0 + margin.exp());
            add(&mut new[input], step, &old[output]);
            add(&mut new[output], step, &old[input]);
            loss += (-margin).exp().ln_1p();
        }
    }
    (new, loss)
}

fn check_step(kernel: Kernel, mut table: Matrix, inputs: &[usize], outputs: &[usize], labels: u32) {
    let old = plain(&table);
    let (expected, loss) = plain_step(&old, inputs, outputs, labels);
    let (shared, mut scratch) = (table.share(), Scratch::default());
    tile::train(kernel, &pick(shared, inputs), &pick(shared, outputs), labels, 0.1, &mut scratch);
    // Each bfloat16 factor is cut to 8 bits, and a step is at most the rate times a value.
    let largest = old.concat().iter().fold(0.0, |most: f64, value| most.max(value.abs()));
    let terms = inputs.len().max(outputs.len()) as f64;
    let precision = if kernel.name().ends_with("bf16") { 1e-2 } else { 2e-5 };
    assert_near(kernel, &table, &expected, precision * terms * 0.1 * largest);
    assert!((scratch.loss.take() - loss).abs() < 1e-4 * (1.0 + loss), "{}", kernel.name());
}

#[test]
fn a_tile_of_any_shape_takes_the_plain_step() {
    let rows: Vec<_> = (0..ROWS).collect();
    for_each_case(|kernel, table| {
        let mut random = Random::new(1);
        for inputs in 1..=MAX_INPUTS {
            for outputs in 1..=MAX_OUTPUTS {
                let (outputs, labels) = (&rows[inputs..][..outputs], random.below(1 << outputs));
                check_step(kernel, table(), &rows[..inputs], outputs, labels as u32);
            }
        }
    });
}

#[test]
fn a_row_that_a_tile_holds_twice_gets_both_changes() {
    for_each_case(|kernel, table| {
        let (inputs, outputs) = ([0, 0, 1, 2], [5, 6, 5, 7]);
        let (mut table, mut scratch) = (table(), Scratch::default());
        let old = plain(&table);
        let (expected, _) = plain_step(&old, &inputs, &outputs, 0);
        let shared = table.share();
        // So small a rate that it does not matter whether the second change sees the first.
        tile::train(kernel, &pick(shared, &inputs), &pick(shared, &outputs), 0, 1e-3, &mut scratch);
        let mut scaled = old.clone();
        for row in 0..ROWS {
            add(&mut scaled[row], 0.01, &expected[row]);
            add(&mut scaled[row], -0.01, &old[row]);
        }
        assert_near(kernel, &table, &scaled, 1e-4);
    });
}

#[test]
fn huge_scores_give_finite_steps() {
    for kernel in Kernel::available() {
        let (mut table, mut scratch) = (Matrix::zeros(4, 3).unwrap(), Scratch::default());
        [1e9, -1e9, 1e9, 1e9]
            .into_iter()
            .enumerate()
            .for_each(|(row, x)| table.row_mut(row).fill(x));
        let shared = table.share();
        tile::train(kernel, &pick(shared, &[0, 1]), &pick(shared, &[2, 3]), 1, 0.1, &mut scratch);
        assert!(table.is_finite() && scratch.loss.take().is_finite());
    }
}

#[test]
fn scores_and_given_steps_match() {
    for_each_case(|kernel, table| {
        let (inputs, outputs, mut table) = ([0, 1, 2], [3, 4, 5, 6, 7], table());
        let (old, mut cells) = (plain(&table), Cells::default());
        let shared = table.share();
        let rows = (pick(shared, &inputs), pick(shared, &outputs));
        tile::score(kernel, &rows.0, &rows.1, &mut cells);
        tile::update(kernel, &rows.0, &rows.1, &cells);
        let mut expected = old.clone();
        for input in inputs {
            for output in outputs {
                let score = dot(&old[input], &old[output]);
                add(&mut expected[input], score, &old[output]);
                add(&mut expected[output], score, &old[input]);
            }
        }
        assert_near(kernel, &table, &expected, 1e-4);
    });
}

#[test]
fn softmax_steps_are_the_errors_times_the_rate() {
    for kernel in Kernel::available() {
        let mut random = Random::new(2);
        let scores: Vec<f32> = (0..37).map(|_| 200.0 + random.within(6.0)).collect();
        let total: f64 = scores.iter().map(|&score| f64::from(score).exp()).sum();
        let mut steps = [scores.clone(), vec![f32::NEG_INFINITY; 11]].concat();
        let loss = softmax_steps(kernel, &mut steps, 4, 0.5);
        assert!((loss - total.ln() + f64::from(scores[4])).abs() < 1e-4);
        for (word, &score) in scores.iter().enumerate() {
            let error = f64::from(score).exp() / total - f64::from(word == 4);
            assert!((f64::from(steps[word]) + 0.5 * error).abs() < 1e-5);
        }
    }
}

#[test]
fn a_blend_is_a_scaled_sum_and_spreads_its_change() {
    for_each_case(|kernel, table| {
        let (members, mut table) = ([3, 4, 4, 9], table());
        let mut expected = plain(&table);
        let mut sum = vec![0.0; table.dim()];
        members.iter().for_each(|&row| add(&mut sum, 0.25, &expected[row]));
        let trained = expected[2].clone();
        for row in members {
            add(&mut expected[row], 0.5, &trained);
            add(&mut expected[row], -0.5, &sum);
        }
        (expected[0], expected[1]) = (trained, sum);

        let shared = table.share();
        let place = Blend { value: shared.row(0), start: shared.row(1) };
        blend(kernel, &pick(shared, &members), 0.25, &place);
        copy(kernel, shared.row(2), place.value);
        spread(kernel, &place, 0.5, &pick(shared, &members));
        assert_near(kernel, &table, &expected, 1e-5);
    });
}

#[test]
fn merging_is_adasum_and_an_unmoved_row_adds_nothing() {
    for_each_case(|kernel, table| {
        let mut table = table();
        let mut expected = plain(&table);
        let [mut a, mut b] = [expected[1].clone(), expected[2].clone()];
        [&mut a, &mut b].into_iter().for_each(|moved| add(moved, -1.0, &expected[0]));
        expected[1] = expected[0].clone();
        add(&mut expected[1], 1.0 - dot(&a, &b) / 2.0 / dot(&a, &a), &a);
        add(&mut expected[1], 1.0 - dot(&a, &b) / 2.0 / dot(&b, &b), &b);
        let shared = table.share();
        merge(kernel, shared.row(0), shared.row(2), shared.row(1));
        merge(kernel, shared.row(3), shared.row(3), shared.row(4));
        assert_near(kernel, &table, &expected, 1e-4);
    });
}
