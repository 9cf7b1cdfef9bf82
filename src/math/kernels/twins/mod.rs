//! Every kernel that this processor runs, against plain float64 loops.

mod packed;

use super::Line;
use super::activation::{logistic, softmax};
use super::panel::{GRADIENT, HIDDEN, MAX_BATCHES, MAX_EXAMPLES, Panel};
use super::rows::{Span, Sums, gather, scatter};
use super::sliding::{Run, Runs};
use super::tile::{MAX_SHARED, Tile};
use super::window::example::Outputs;
use super::window::{MAX_INPUTS, MAX_OUTPUTS, Window, WindowScratch, Windows};
use crate::math::fixed::Format;
use crate::math::matrix::Matrix;
use crate::math::prefetch::PrefetchQueue;
use crate::math::random::Random;
use crate::math::shared::{Row, SharedRows};
use crate::math::simd::{Kernel, Lanes};
use crate::vectorized;

const DIMS: [usize; 8] = [1, 15, 16, 17, 48, 100, 128, 300];
const ROWS: usize = 2 * MAX_EXAMPLES + 40;
/// Hidden vectors start at row 0, their gradients here, and output rows after those.
const GRADIENTS: usize = MAX_EXAMPLES;
const OUTPUTS: usize = 2 * MAX_EXAMPLES;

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

fn pick(table: SharedRows<'_>, rows: impl IntoIterator<Item = usize>) -> Vec<Row<'_>> {
    rows.into_iter().map(|row| table.row(row)).collect()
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

/// Adds each (example, output, step) to the example's gradient and to the output row.
fn plain_update(old: &Plain, steps: impl Iterator<Item = (usize, usize, f64)>) -> Plain {
    let mut new = old.clone();
    for (example, output, step) in steps {
        add(&mut new[GRADIENTS + example], step, &old[output]);
        add(&mut new[output], step, &old[example]);
    }
    new
}

/// Runs `train` on a panel that holds the first rows, and adds its gradients to theirs.
fn through_panel(
    kernel: Kernel,
    table: SharedRows,
    examples: usize,
    train: impl FnOnce(&mut Panel),
) {
    let spans: Vec<_> = (0..examples).map(|at| Span::new(at..at + 1, 1.0)).collect();
    let (hidden, gradients) = (pick(table, 0..GRADIENTS), pick(table, GRADIENTS..OUTPUTS));
    let sums = |rows| Sums { rows, weights: &[], spans: &spans };
    let (mut panel, queue) = (Panel::new(table.dim()), &mut PrefetchQueue::default());
    panel.begin(1, examples);
    gather(kernel, &sums(&hidden), &mut panel, queue);
    train(&mut panel);
    scatter(kernel, &mut panel, &sums(&gradients), queue);
}

/// Takes a hundredth of each score as its step, in a tile with own rows and then in one without.
fn check_tile(
    kernel: Kernel,
    mut table: Matrix,
    (examples, outputs): (usize, &[usize]),
    trains_outputs: bool,
) {
    let (old, shared, own) = (plain(&table), table.share(), OUTPUTS + 2 * MAX_SHARED);
    let own_rows: [Row; MAX_EXAMPLES] = std::array::from_fn(|example| shared.row(own + example));
    let mut pairs: Vec<_> = (0..examples).map(|example| (example, own + example)).collect();
    through_panel(kernel, shared, examples, |panel| {
        for (own_rows, shift) in [(Some(&own_rows), 0), (None, MAX_SHARED)] {
            let outputs: Vec<_> = outputs.iter().map(|at| OUTPUTS + shift + at).collect();
            pairs.extend((0..examples).flat_map(|at| outputs.iter().map(move |&row| (at, row))));
            let rows = pick(shared, outputs);
            let tile = Tile::new(own_rows, &rows);
            let mut cells = vec![Line::default(); tile.lines()];
            tile.score(kernel, panel, &mut cells, &mut PrefetchQueue::default());
            for Line(line) in &mut cells {
                *line = line.map(|score| 0.01 * score);
                line[examples..].fill(0.0);
            }
            tile.update(kernel, panel, &cells, trains_outputs, &mut PrefetchQueue::default());
        }
    });
    let steps = pairs.iter().map(|&(at, row)| (at, row, 0.01 * dot(&old[at], &old[row])));
    let mut expected = plain_update(&old, steps);
    if !trains_outputs {
        expected[OUTPUTS..].clone_from_slice(&old[OUTPUTS..]);
    }
    assert_near(kernel, &table, &expected, 1e-5);
}

/// The examples, and the shared rows.
const TILE_SHAPES: [(usize, &[usize]); 7] = [
    (1, &[0]),
    (2, &[0, 1, 2]),
    (7, &[0, 1]),
    (3, &[0, 1, 0, 0]),
    (9, &[0, 1, 2, 3]),
    (15, &[0, 1, 2, 3, 4]),
    (MAX_EXAMPLES, &[0, 1, 2, 3, 4]),
];

#[test]
fn a_tile_of_any_shape_takes_the_plain_step() {
    for_each_case(|kernel, table| {
        for (shape, trains) in TILE_SHAPES.into_iter().flat_map(|s| [(s, true), (s, false)]) {
            check_tile(kernel, table(), shape, trains);
        }
    });
}

/// The step of a logistic regression at a rate of 0.1, and its loss.
fn plain_logistic(input: &[f64], output: &[f64], is_positive: bool) -> (f64, f64) {
    let sign = if is_positive { 1.0 } else { -1.0 };
    let margin = sign * dot(input, output);
    (0.1 * sign / (1.0 + margin.exp()), (-margin).exp().ln_1p())
}

#[test]
fn an_example_takes_the_plain_step_against_rows_of_its_own() {
    for_each_case(|kernel, table| {
        for (sizes, trains_outputs) in
            [(&[1][..], true), (&[3, 0, MAX_OUTPUTS, 9], true), (&[2, 5], false)]
        {
            let (mut table, mut random) = (table(), Random::new(1));
            let (old, shared, mut scratch) =
                (plain(&table), table.share(), WindowScratch::default());
            let (mut steps, mut loss) = (Vec::new(), 0.0);
            through_panel(kernel, shared, sizes.len(), |panel| {
                for (example, &size) in sizes.iter().enumerate() {
                    let (first, labels) = (OUTPUTS + steps.len(), random.bits() as u32);
                    for (at, row) in (first..first + size).enumerate() {
                        let found = plain_logistic(&old[example], &old[row], labels >> at & 1 == 1);
                        steps.push((example, row, found.0));
                        loss += found.1;
                    }
                    let (rows, queue) =
                        (&pick(shared, first..first + size), &mut Default::default());
                    let outputs = Outputs { rows, labels, rate: 0.1 };
                    outputs.train_example(
                        kernel,
                        (panel, example),
                        trains_outputs,
                        &mut scratch,
                        queue,
                    );
                }
            });
            let mut expected = plain_update(&old, steps.into_iter());
            if !trains_outputs {
                expected[OUTPUTS..].clone_from_slice(&old[OUTPUTS..]);
            }
            assert_near(kernel, &table, &expected, 2e-5);
            assert!((scratch.loss.take() - loss).abs() < 1e-4 * (1.0 + loss), "{}", kernel.name());
        }
    });
}

#[test]
fn a_window_of_any_shape_takes_the_plain_step_in_place() {
    for_each_case(|kernel, table| {
        let (mut random, counts) = (Random::new(1), [1, 2, 3, 4, 5, 6, 7, 8, 13, MAX_OUTPUTS]);
        for (m, n) in [1, 2, 3, 4, 7, MAX_INPUTS].into_iter().flat_map(|m| counts.map(|n| (m, n))) {
            let (mut table, labels) = (table(), random.bits() as u32);
            let inputs: Vec<_> = (0..m).map(|_| random.below(MAX_INPUTS)).collect();
            let (old, mut expected, mut loss) = (plain(&table), plain(&table), 0.0);
            // The outputs go in groups, and an input changes once for each.
            let group = if ["avx512", "neon"].contains(&kernel.name()) { 8 } else { 6 };
            for (first, &input) in
                (0..n).step_by(group).flat_map(|j| inputs.iter().map(move |i| (j, i)))
            {
                let before = expected[input].clone();
                for at in first..n.min(first + group) {
                    let (row, is_positive) = (OUTPUTS + at, labels >> at & 1 == 1);
                    let (step, own_loss) = plain_logistic(&old[input], &old[row], is_positive);
                    add(&mut expected[input], step, &old[row]);
                    add(&mut expected[row], step, &before);
                    loss += own_loss;
                }
            }
            let (shared, mut scratch) = (table.share(), WindowScratch::default());
            let (inputs, rows) = (pick(shared, inputs), &pick(shared, OUTPUTS..OUTPUTS + n));
            let windows = &[Window { inputs: 0..m, outputs: 0..n, labels }];
            Windows {
                format: Format::Float,
                inputs: &inputs,
                outputs: rows,
                windows,
                are_apart: true,
                rate: 0.1,
            }
            .train(kernel, &mut scratch, &mut PrefetchQueue::default());
            assert_near(kernel, &table, &expected, 5e-5);
            assert!((scratch.loss.take() - loss).abs() < 1e-4 * (1.0 + loss), "{}", kernel.name());
        }
    });
}

fn random_lines(count: usize, centre: f32, random: &mut Random) -> Vec<Line> {
    (0..count).map(|_| Line(std::array::from_fn(|_| centre + random.within(6.0)))).collect()
}

#[test]
fn logistic_steps_weigh_their_trials_and_stay_finite() {
    for kernel in Kernel::available() {
        let mut scores = random_lines(19, 0.0, &mut Random::new(2));
        scores[0].0[..4].copy_from_slice(&[1e9, -1e9, 0.0, 90.0]);
        let trials = [1.0, 2.0].map(|scale| Line(std::array::from_fn(|at| scale * at as f32)));
        let (positives, mut steps) =
            (Line(std::array::from_fn(|at| (at % 2) as f32)), scores.clone());
        let (found, mut loss) = (logistic(kernel, &mut steps, &[positives], &trials, 0.5), 0.0);
        for (line, (scores, steps)) in scores.iter().zip(&steps).enumerate() {
            for lane in 0..16 {
                let (trials, positives) = if line == 18 { (2 * lane, lane % 2) } else { (lane, 0) };
                let (score, trials, positives) =
                    (f64::from(scores.0[lane]), trials as f64, positives as f64);
                let step = 0.5 * (positives - trials / (1.0 + (-score).exp()));
                assert!((f64::from(steps.0[lane]) - step).abs() < 1e-4);
                loss +=
                    trials * (score.max(0.0) + (-score.abs()).exp().ln_1p()) - positives * score;
            }
        }
        assert!((f64::from(found) / loss - 1.0).abs() < 1e-5);
    }
}

#[test]
fn each_lane_has_a_softmax_of_its_own() {
    for kernel in Kernel::available() {
        let scores = random_lines(37, 200.0, &mut Random::new(2));
        let mut scaled = scores.clone();
        let log_sums = softmax(kernel, &mut scaled, &Line(std::array::from_fn(|at| at as f32)));
        for lane in 0..16 {
            let exp = |line: &Line| f64::from(line.0[lane]).exp();
            let total: f64 = scores.iter().map(exp).sum();
            assert!((f64::from(log_sums.0[lane]) - total.ln()).abs() < 1e-4);
            for (score, scaled) in scores.iter().zip(&scaled) {
                assert!(
                    (f64::from(scaled.0[lane]) - lane as f64 * exp(score) / total).abs() < 2e-4
                );
            }
        }
    }
}

#[test]
fn sums_are_gathered_and_their_gradients_scattered() {
    let members = [10, 11, 11, 12, 13];
    let spans = [Span::new(0..4, 0.25), Span::new(3..5, 2.0)];
    let terms: [&[usize]; 2] = [&[0, 1, 2, 3], &[3, 4]];
    for weights in [&[][..], &[0.5, -1.0, 2.0, 3.0, 0.0]] {
        for_each_case(|kernel, table| {
            let mut table = table();
            let (old, mut expected) = (plain(&table), plain(&table));
            for (span, terms) in spans.iter().zip(terms) {
                let weight =
                    |term: usize| f64::from(span.scale * weights.get(term).unwrap_or(&1.0));
                for (&to, &from) in
                    terms.iter().flat_map(|to| terms.iter().map(move |from| (to, from)))
                {
                    add(
                        &mut expected[members[to]],
                        0.1 * weight(to) * weight(from),
                        &old[members[from]],
                    );
                }
            }
            let (shared, queue) = (table.share(), &mut PrefetchQueue::default());
            let sums = Sums { rows: &pick(shared, members), weights, spans: &spans };
            let mut panel = Panel::new(shared.dim());
            gather(kernel, &sums, &mut panel, queue);
            echo(kernel, &mut panel);
            scatter(kernel, &mut panel, &sums, queue);
            assert_near(kernel, &table, &expected, 2e-5);
        });
    }
}

/// Makes each example's gradient a tenth of its hidden vector.
fn echo(kernel: Kernel, panel: &mut Panel) {
    #[inline(always)]
    fn run<S: Lanes>(simd: S, panel: &mut Panel) {
        for batch in (0..MAX_BATCHES).rev() {
            panel.begin(batch, MAX_EXAMPLES);
            for column in panel.columns::<S>() {
                for at in 0..MAX_EXAMPLES {
                    column[GRADIENT][at] = simd.mul_f32s(simd.splat_f32s(0.1), column[HIDDEN][at]);
                }
            }
        }
    }
    vectorized!(kernel, |simd| run(simd, panel))
}

/// Up to 15 centres each, in sentences that follow one another.
fn random_runs(count: usize, random: &mut Random) -> Vec<Run> {
    let mut end = 0;
    let run = |_| {
        let sentence = end..end + 1 + random.below(15);
        let start = sentence.start + random.below(sentence.len());
        let centres = start..start + 1 + random.below(sentence.end - start);
        let (reach, tags) =
            ((random.below(6), random.below(6)), random.below(2)..1 + random.below(3));
        end = sentence.end;
        Run { centres, sentence, reach, tags, tag_scale: 0.5 }
    };
    (0..count).map(run).collect()
}

#[test]
fn running_sums_are_the_sums_of_their_windows() {
    for_each_case(|kernel, table| {
        let mut random = Random::new(3);
        for case in 0..24 {
            let (batches, is_mean, trains_rows) = (1 << (case % 3), case % 2 == 0, case % 8 < 6);
            let (runs, mut table) = (random_runs(batches, &mut random), table());
            let words: Vec<_> = (0..15 * batches).map(|_| random.below(OUTPUTS)).collect();
            let (old, mut expected) = (plain(&table), plain(&table));
            for (run, centre) in
                runs.iter().flat_map(|run| run.centres.clone().map(move |at| (run, at)))
            {
                let is_near = |&at: &usize| {
                    at != centre && at + run.reach.0 >= centre && at <= centre + run.reach.1
                };
                let near = run
                    .sentence
                    .clone()
                    .filter(is_near)
                    .map(|at| (words[at], f64::from(trains_rows)));
                let inputs: Vec<_> =
                    near.chain(run.tags.clone().map(|at| (OUTPUTS + at, 0.5))).collect();
                // Either the hidden vector or the gradient is divided among the inputs.
                for (&(to, scale), &(from, _)) in
                    inputs.iter().flat_map(|to| inputs.iter().map(move |from| (to, from)))
                {
                    add(&mut expected[to], 0.1 * scale / inputs.len() as f64, &old[from]);
                }
            }
            let (shared, queue) = (table.share(), &mut PrefetchQueue::default());
            let (rows, tags) = (&pick(shared, words), &pick(shared, OUTPUTS..OUTPUTS + 3));
            let runs = Runs { runs: &runs, rows, tags, batches, is_mean, trains_rows };
            let mut panel = Panel::new(shared.dim());
            runs.gather(kernel, &mut panel, queue);
            echo(kernel, &mut panel);
            runs.scatter(kernel, &mut panel, queue);
            assert_near(kernel, &table, &expected, 2e-5);
        }
    });
}
