//! The kernels that take packed rows.

use std::iter::repeat;

use super::{
    OUTPUTS, add, assert_near, dot, for_each_case, pick, plain, plain_logistic, random_runs,
};
use crate::math::fixed::{Format, Turn};
use crate::math::kernels::composed::Composed;
use crate::math::kernels::rows::merge;
use crate::math::kernels::sliding::Run;
use crate::math::kernels::sliding::fixed::{PackedRuns, WIDEST_WINDOW};
use crate::math::kernels::window::{Window, WindowScratch, Windows};
use crate::math::matrix::Matrix;
use crate::math::prefetch::PrefetchQueue;
use crate::math::random::Random;
use crate::math::shared::SharedRows;
use crate::math::simd::Kernel;

#[test]
fn a_composed_word_is_the_mean_of_its_rows_and_each_takes_its_change() {
    let (rows, weights) = ([10, 11, 11, 12, 10, 13], [0.2, 0.1, 0.1, 0.0, 1.0, 0.3]);
    let members = &[0..4, 4..6];
    for (format, tolerance) in FORMATS {
        for_each_case(|kernel, table| {
            let mut table = rounded(table());
            let (old, mut expected) = (plain(&table), plain(&table));
            for (word, places) in members.iter().enumerate() {
                expected[word].fill(0.0);
                for at in places.clone() {
                    add(&mut expected[word], 1.0 / places.len() as f64, &old[rows[at]]);
                    add(&mut expected[rows[at]], f64::from(weights[at]), &old[4 + word]);
                    add(&mut expected[rows[at]], -f64::from(weights[at]), &old[6 + word]);
                }
                expected[2 + word] = expected[word].clone();
            }
            in_format(&mut table, format, |shared| {
                let (rows, scratch) = (&pick(shared, rows), pick(shared, 0..8));
                let composed = |first: usize| {
                    let (values, starts) = (&scratch[first..][..2], &scratch[first + 2..][..2]);
                    Composed { formats: (format, format), rows, members, values, starts }
                };
                let queue = &mut PrefetchQueue::default();
                composed(0).gather(kernel, queue);
                composed(4).scatter(kernel, &weights, &mut Turn::default(), queue);
            });
            assert_near(kernel, &table, &expected, tolerance);
            let new = plain(&table);
            assert!(new[12] == old[12] && new[14..] == old[14..], "untrained rows keep every bit");
        });
    }
}

const UNIT: f32 = 1.0 / 2048.0;
const FIXED: Format = Format::Fixed { unit: UNIT };
/// With the error of a few operations in each.
const FORMATS: [(Format, f64); 2] = [(Format::Float, 1e-4), (FIXED, 3.0 * UNIT as f64)];

fn rounded(mut table: Matrix) -> Matrix {
    in_format(&mut table, FIXED, |_| ());
    assert!(table.is_packable(UNIT));
    table
}

fn in_format(table: &mut Matrix, format: Format, work: impl FnOnce(SharedRows)) {
    let Format::Fixed { unit } = format else { return work(table.share()) };
    table.pack(unit);
    work(table.share().in_format(format));
    table.unpack(unit);
}

fn train_packed(kernel: Kernel, table: &mut Matrix, rows: [&[usize]; 2], labels: u32, rate: f32) {
    in_format(table, FIXED, |shared| {
        let [inputs, outputs] = &rows.map(|rows| pick(shared, rows.iter().copied()));
        let windows = &[Window { inputs: 0..inputs.len(), outputs: 0..outputs.len(), labels }];
        let windows = Windows { format: FIXED, inputs, outputs, windows, are_apart: true, rate };
        windows.train(kernel, &mut WindowScratch::default(), &mut PrefetchQueue::default());
    });
}

#[test]
fn a_packed_window_takes_the_plain_step_even_where_outputs_repeat() {
    for_each_case(|kernel, table| {
        let mut random = Random::new(1);
        for (m, n) in [1, 2, 3, 5, 8].into_iter().flat_map(|m| (1..=6).map(move |n| (m, n))) {
            let (mut table, labels) = (rounded(table()), random.bits() as u32);
            let inputs: Vec<_> = (0..m).collect();
            let outputs: Vec<_> = (0..n).map(|_| OUTPUTS + random.below(8)).collect();
            let (old, mut expected) = (plain(&table), plain(&table));
            for (input, (at, &row)) in
                (0..m).flat_map(|i| repeat(i).zip(outputs.iter().enumerate()))
            {
                let (step, _) = plain_logistic(&old[input], &old[row], labels >> at & 1 == 1);
                add(&mut expected[input], step, &old[row]);
                add(&mut expected[row], step, &old[input]);
            }
            train_packed(kernel, &mut table, [&inputs, &outputs], labels, 0.1);
            assert_near(kernel, &table, &expected, 8.0 * f64::from(UNIT));
        }
    });
}

#[test]
fn a_packed_number_stops_at_the_end_of_its_range() {
    for kernel in Kernel::available() {
        // All scores are 0, and every step pushes the last number outwards.
        let mut table = Matrix::zeros(20, 3).unwrap();
        for row in 0..20 {
            table.row_mut(row).copy_from_slice(&[if row < 12 { 15.0 } else { -15.0 }, 0.0, 15.0]);
        }
        let (inputs, outputs): (Vec<_>, Vec<_>) = ((0..12).collect(), (12..18).collect());
        train_packed(kernel, &mut table, [&inputs, &outputs], u32::MAX, 0.076);
        assert_eq!([table.row(0)[2], table.row(12)[2]], [16.0 - UNIT; 2], "{}", kernel.name());
    }
}

#[test]
fn changes_of_less_than_a_unit_add_up_with_no_drift() {
    for (kernel, sign) in
        Kernel::available().into_iter().flat_map(|k| [(k, 1.0), (k, -1.0), (k, 0.0)])
    {
        // A fine unit is an eighth of the first row's, and a step on the last is a tenth of a unit.
        let (mut table, mut turn) = (Matrix::zeros(5, 40).unwrap(), Turn::default());
        table.row_mut(1).fill(sign * UNIT);
        table.row_mut(3)[0] = sign * 512.0 * UNIT;
        in_format(&mut table, FIXED, |shared| {
            let (rows, mut scratch) = (pick(shared, 0..5), WindowScratch::default());
            let (values, starts, queue) = (&rows[1..2], &rows[2..3], &mut PrefetchQueue::default());
            let (formats, members) =
                ((Format::Fixed { unit: 8.0 * UNIT }, FIXED), &[const { 0..1 }]);
            let windows = &[Window { inputs: 3..4, outputs: 4..5, labels: 1 }];
            for _ in 0..800 {
                Composed { formats, rows: &rows, members, values, starts }.scatter(
                    kernel,
                    &[],
                    &mut turn,
                    queue,
                );
                Windows {
                    format: FIXED,
                    inputs: &rows,
                    outputs: &rows,
                    windows,
                    are_apart: true,
                    rate: 0.2 / 512.0,
                }
                .train(kernel, &mut scratch, queue);
            }
        });
        for (row, units) in [(0, 100.0), (4, 80.0)] {
            let found = table.row(row)[0] / UNIT;
            assert!((found - sign * units).abs() <= 4.0 * sign.abs(), "{}: {found}", kernel.name());
        }
    }
}

#[test]
fn merging_is_adasum_within_a_limit_and_an_unmoved_row_adds_nothing() {
    for (slack, (format, tolerance)) in
        [0.0, f32::INFINITY].into_iter().flat_map(|s| repeat(s).zip(FORMATS))
    {
        for_each_case(|kernel, table| {
            let mut table = rounded(table());
            let mut expected = plain(&table);
            let [mut a, mut b] = [expected[1].clone(), expected[2].clone()];
            [&mut a, &mut b].into_iter().for_each(|moved| add(moved, -1.0, &expected[0]));
            let mut sum = vec![0.0; table.dim()];
            add(&mut sum, 1.0 - dot(&a, &b) / 2.0 / dot(&a, &a), &a);
            add(&mut sum, 1.0 - dot(&a, &b) / 2.0 / dot(&b, &b), &b);
            let limit = dot(&a, &a).max(dot(&b, &b)).max(f64::from(slack));
            expected[1] = expected[0].clone();
            add(&mut expected[1], (limit / dot(&sum, &sum)).sqrt().min(1.0), &sum);
            in_format(&mut table, format, |shared| {
                merge(kernel, format, [0, 2, 1].map(|row| shared.row(row)), slack);
                merge(kernel, format, [3, 3, 4].map(|row| shared.row(row)), slack);
            });
            assert_near(kernel, &table, &expected, tolerance);
        });
    }
}

#[test]
fn packed_running_sums_give_the_means_of_their_windows_and_pass_on_their_changes() {
    const MEANS: usize = 15;
    for_each_case(|kernel, table| {
        let mut random = Random::new(3);
        for _ in 0..24 {
            let (runs, mut table) = (&random_runs(1, &mut random)[..], rounded(table()));
            let runs = &[Run { tags: 0..0, ..runs[0].clone() }];
            let words: Vec<_> = (0..MEANS).map(|_| 4 * MEANS + random.below(12)).collect();
            let (old, mut expected, run) = (plain(&table), plain(&table), &runs[0]);
            for (nth, centre) in run.centres.clone().enumerate() {
                let is_near = |&at: &usize| {
                    at != centre && at + run.reach.0 >= centre && at <= centre + run.reach.1
                };
                let near: Vec<_> = run.sentence.clone().filter(is_near).collect();
                expected[nth].fill(0.0);
                for &at in &near {
                    add(&mut expected[nth], 1.0 / near.len() as f64, &old[words[at]]);
                    add(&mut expected[words[at]], 1.0 / 16.0, &old[2 * MEANS + nth]);
                }
                expected[MEANS + nth] = expected[nth].clone();
            }
            // The changes are from zero, and small enough for any sum of them to fit.
            for row in 2 * MEANS..4 * MEANS {
                let scale = if row < 3 * MEANS { 1.0 / 16.0 } else { 0.0 };
                table.row_mut(row).iter_mut().for_each(|value| *value *= scale);
                expected[row].iter_mut().for_each(|value| *value *= f64::from(scale));
            }
            in_format(&mut table, FIXED, |shared| {
                let (rows, scratch) = (&pick(shared, words), pick(shared, 0..4 * MEANS));
                let from = |first: usize| {
                    let (values, starts) = scratch[first..].split_at(MEANS);
                    PackedRuns { runs, rows, values, starts }
                };
                from(0).gather(kernel, &mut PrefetchQueue::default());
                from(2 * MEANS).scatter(kernel, &mut PrefetchQueue::default());
            });
            assert_near(kernel, &table, &expected, 16.0 * f64::from(UNIT));
        }
    });
}

#[test]
fn the_mean_of_a_window_at_the_end_of_the_range_does_not_wrap() {
    for (kernel, reach) in
        Kernel::available().into_iter().flat_map(|k| repeat(k).zip(1..=WIDEST_WINDOW))
    {
        let (mut table, ends) = (Matrix::zeros(3, 2).unwrap(), [-16.0, 16.0 - UNIT]);
        table.row_mut(2).copy_from_slice(&ends);
        in_format(&mut table, FIXED, |shared| {
            let (sentence, reach, rows) = (0..99, (0, reach), &pick(shared, [2; 99]));
            let runs = &[Run { centres: 0..1, sentence, reach, tags: 0..0, tag_scale: 0.0 }];
            let (values, starts) = (&[shared.row(0)], &[shared.row(1)]);
            PackedRuns { runs, rows, values, starts }.gather(kernel, &mut PrefetchQueue::default());
        });
        for (found, end) in table.row(0).iter().zip(ends) {
            assert!((found - end).abs() <= 2.0 * WIDEST_WINDOW as f32 * UNIT, "{reach}: {found}");
        }
    }
}
