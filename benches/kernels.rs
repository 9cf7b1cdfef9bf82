//! The processor's multiply-add peak, and each kernel's speed on rows that stay in its L1 cache.
//!
//! cargo bench --bench kernels

use std::hint::black_box;
use std::time::Instant;

use wordvec_rs::math::fixed::Format;
use wordvec_rs::math::kernels::Line;
use wordvec_rs::math::kernels::activation::logistic;
use wordvec_rs::math::kernels::adagrad::{self, Block, Cell, Side, Weighting};
use wordvec_rs::math::kernels::panel::{MAX_EXAMPLES, Panel};
use wordvec_rs::math::kernels::rows::{Span, Sums, gather};
use wordvec_rs::math::kernels::tile::{MAX_SHARED, Tile};
use wordvec_rs::math::kernels::window::example::Outputs;
use wordvec_rs::math::kernels::window::{Window, WindowScratch, Windows};
use wordvec_rs::math::matrix::Matrix;
use wordvec_rs::math::prefetch::PrefetchQueue;
use wordvec_rs::math::random::Random;
use wordvec_rs::math::shared::Row;
use wordvec_rs::math::simd::{Kernel, Lanes};
use wordvec_rs::vectorized;

const DIM: usize = 100;
const ROWS: usize = 24;
/// A test only shows that the benchmark runs.
const REPEATS: usize = if cfg!(test) { 500 } else { 50_000 };

/// The best of several tries, in GFLOP/s. `work` returns its count of operations.
/// Outside `cargo bench` there is one try.
fn rate(mut work: impl FnMut() -> usize) -> f64 {
    let mut once = || {
        let started = Instant::now();
        work() as f64 / started.elapsed().as_secs_f64() / 1e9
    };
    let tries = if std::env::args().any(|flag| flag == "--bench") { 20 } else { 1 };
    (0..tries).map(|_| once()).fold(0.0, f64::max)
}

#[inline(always)]
#[allow(clippy::needless_range_loop)]
fn multiply_adds<S: Lanes>(simd: S) -> usize {
    const CHAINS: usize = 12;
    let factor = black_box(simd.splat_f32s(0.5));
    let mut sums = black_box([factor; CHAINS]);
    for _ in 0..50 * REPEATS {
        for chain in 0..CHAINS {
            sums[chain] = simd.multiply_add(sums[chain], factor, factor);
        }
    }
    black_box(sums);
    50 * REPEATS * CHAINS * 2 * S::F32_LANES
}

fn peak(kernel: Kernel) -> f64 {
    rate(|| vectorized!(kernel, |simd| multiply_adds(simd)))
}

/// A pair of rows takes three multiply-adds a dimension: its score and two updates.
const OPERATIONS_PER_PAIR: usize = 6 * DIM;

/// Repeats `train` on some rows and a full panel. It returns how many pairs it has trained.
fn batches(
    kernel: Kernel,
    mut train: impl FnMut(&[Row], &mut Panel, &mut PrefetchQueue) -> usize,
) -> f64 {
    let mut table = Matrix::uniform(ROWS, DIM, 0.1, Random::new(0)).unwrap();
    let (table, mut panel, mut queue) = (table.share(), Panel::new(DIM), PrefetchQueue::default());
    let rows: Vec<_> = (0..ROWS).map(|row| table.row(row)).collect();
    let spans: Vec<_> = (0..MAX_EXAMPLES).map(|at| Span::new(at..at + 1, 1.0)).collect();
    gather(kernel, &Sums { rows: &rows, weights: &[], spans: &spans }, &mut panel, &mut queue);
    let mut operations = |_| {
        panel.begin(0, MAX_EXAMPLES);
        train(&rows, &mut panel, &mut queue) * OPERATIONS_PER_PAIR
    };
    rate(|| (0..REPEATS.div_ceil(MAX_EXAMPLES)).map(&mut operations).sum())
}

fn windows(kernel: Kernel, format: Format) -> f64 {
    let (mut table, mut scratch) = (Matrix::zeros(ROWS, DIM).unwrap(), WindowScratch::default());
    let (table, mut queue) = (table.share().in_format(format), PrefetchQueue::default());
    let rows: Vec<_> = (0..ROWS).map(|row| table.row(row)).collect();
    let windows =
        [0, 12].map(|at| Window { inputs: at..at + 6, outputs: at + 6..at + 12, labels: 1 });
    let windows = Windows {
        format,
        inputs: &rows,
        outputs: &rows,
        windows: &windows,
        are_apart: true,
        rate: 1e-6,
    };
    rate(|| {
        (0..REPEATS).for_each(|_| windows.train(kernel, &mut scratch, &mut queue));
        REPEATS * 72 * OPERATIONS_PER_PAIR
    })
}

fn one_tile(kernel: Kernel) -> f64 {
    let (mut cells, ones) = ([Line::default(); MAX_SHARED + 1], [Line([1.0; MAX_EXAMPLES]); 2]);
    batches(kernel, |rows, panel, queue| {
        let tile = Tile::new(rows.last_chunk(), &rows[..MAX_SHARED]);
        tile.score(kernel, panel, &mut cells, queue);
        logistic(kernel, &mut cells, &ones[..1], &ones, 1e-6);
        tile.update(kernel, panel, &cells, true, queue);
        cells.len() * MAX_EXAMPLES
    })
}

fn paths(kernel: Kernel) -> f64 {
    let mut scratch = WindowScratch::default();
    batches(kernel, |rows, panel, queue| {
        for example in 0..MAX_EXAMPLES {
            let nodes = Outputs { rows: &rows[example / 2..][..12], labels: 1, rate: 1e-6 };
            nodes.train_example(kernel, (panel, example), true, &mut scratch, queue);
        }
        12 * MAX_EXAMPLES
    })
}

/// A cell takes a multiply-add for its score, and on each side two more and a multiplication.
fn glove(kernel: Kernel) -> f64 {
    let mut tables = [Side::Word, Side::Context].map(|side| {
        let mut table = Matrix::zeros(ROWS / 2, adagrad::row_width(DIM)).unwrap();
        for row in 0..ROWS / 2 {
            adagrad::start_row(table.row_mut(row), side, DIM, Random::new(row as u64));
        }
        table
    });
    let row = |at: usize| (at % (ROWS / 2)) as u16;
    let cell = |at| Cell { word: row(at), context: row(5 * at), log_count: (at % 7) as f32 };
    let cells: Vec<_> = (0..REPEATS).map(cell).collect();
    rate(|| {
        let [words, contexts] =
            tables.each_mut().map(|table| Block { rows: table.padded_mut(), rates: &[1e-3; ROWS] });
        let weighting = Weighting { log_x_max: 2.3, power: 0.75 };
        black_box(adagrad::train(kernel, DIM, &cells, weighting, words, contexts));
        REPEATS * 12 * DIM
    })
}

fn main() {
    println!("GFLOP/s at dim {DIM}, and the share of one thread's peak");
    for kernel in Kernel::available() {
        let alone = peak(kernel);
        let both = std::thread::scope(|scope| {
            let other = scope.spawn(|| peak(kernel));
            peak(kernel) + other.join().unwrap()
        });
        println!("{}: peak {alone:.0}, on two threads {both:.0}", kernel.name());
        for (name, speed) in [
            ("window, 6 x 6", windows(kernel, Format::Float)),
            ("the same, packed", windows(kernel, Format::Fixed { unit: 1.0 / 4096.0 })),
            ("tile, 16 x 6", one_tile(kernel)),
            ("window, 1 x 12", paths(kernel)),
            ("GloVe", glove(kernel)),
        ] {
            println!("  {name:18}{speed:5.0}{:5.0}%", 100.0 * speed / alone);
        }
    }
}

#[test]
fn smoke() {
    main();
}
