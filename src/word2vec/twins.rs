//! Every fast path of the loop against the reference, on each instruction set of this processor.
//!
//! The loop takes its steps in groups and in another order. At a very low rate neither matters.

use super::losses::LossSettings;
use super::objective::unit;
use super::reference::{Loss, Reference, Rows};
use super::tree::{LEFT, huffman, paths};
use super::{Model, RowLists, Settings, Setup, Stream, plan};
use crate::math::fixed::Format;
use crate::math::matrix::Matrix;
use crate::math::random::Random;
use crate::math::simd::Kernel;
use crate::memory::{Buffer, Held};
use crate::train::LossTotals;
use crate::train::replica::Replica;
use crate::train::schedule::Task;
use crate::train::sgd::SgdSettings;
use crate::train::threads::Threads;

const WORDS: usize = 90;
const NGRAMS: usize = 3 * WORDS;
const DIM: usize = 19;
const SENTENCE_ENDS: [usize; 4] = [1, 3, 20, WORDS];
/// The commonest word.
const NOISE: usize = 0;

#[derive(Clone, Copy, Debug)]
struct Case {
    model: Model,
    reach: (usize, usize),
    negative: usize,
    hierarchical: bool,
    subwords: bool,
    /// This rate decides the grouping alone.
    planned_rate: f64,
}

impl Case {
    fn softmax(&self) -> bool {
        self.negative == 0 && !self.hierarchical
    }

    /// One word in nine shares an n-gram with the next.
    fn ngrams_of(&self, word: usize) -> Vec<usize> {
        let count = if self.subwords { 1 + word % 3 + usize::from(word % 9 == 2) } else { 0 };
        (3 * word..3 * word + count).collect()
    }

    fn setup(&self, sentence: &[usize], tree: &[[i64; 2]]) -> Setup {
        let sgd = SgdSettings {
            dim: DIM,
            learning_rate: self.planned_rate,
            min_learning_rate: 0.0,
            epochs: 1,
            seed: 0,
            workers: 1,
            deterministic: false,
            in_turn: false,
            may_pack: false,
        };
        // This exponent leaves all of the noise to the commonest word.
        let losses =
            LossSettings { negative: self.negative, ns_exponent: 40.0, softmax: self.softmax() };
        let (model, reach) = (self.model, self.reach);
        let mut ngrams = RowLists { rows: Buffer::new(), starts: vec![0].into() };
        for word in 0..WORDS {
            ngrams.rows.extend(self.ngrams_of(word).into_iter().map(|row| row as u32)).unwrap();
            ngrams.starts.push(ngrams.rows.len() as u64).unwrap();
        }
        Setup {
            settings: Settings { model, reach, shrink_windows: false, sample: 0.0, losses, sgd },
            stream: Stream {
                ids: Held::new(sentence.iter().map(|&word| word as u32).collect::<Vec<_>>()),
                sentence_ends: Held::new(SENTENCE_ENDS.map(|end| end as u64)),
                rows: Buffer::collect(0..WORDS as u32).unwrap(),
            },
            counts: Buffer::collect((0..WORDS).map(|word| 1 + u64::from(word == NOISE))).unwrap(),
            frozen: Buffer::new(),
            ngrams: self.subwords.then_some(ngrams),
            ngram_rows: if self.subwords { NGRAMS } else { 0 },
            tree: if self.hierarchical { tree.to_vec().into() } else { Buffer::new() },
        }
    }
}

/// Packed rows need steps of many units, so the order matters more to them.
fn rate(model: Model, packs: bool) -> f32 {
    match (packs, model) {
        (false, _) => 2e-5,
        (true, Model::Skipgram) => 2e-3,
        (true, _) => 7e-3,
    }
}

fn plain(matrix: &Matrix) -> Rows {
    (0..matrix.rows()).map(|row| matrix.row(row).iter().map(|&x| f64::from(x)).collect()).collect()
}

/// The tables before and after one pass of the real loop, and its loss.
fn run_loop(setup: Setup, kernel: Kernel, packs: bool) -> (Vec<Rows>, Vec<Rows>, f64) {
    let unit = unit(setup.settings.model, setup.ngrams.is_some());
    let (has_parts, rate) = (setup.ngrams.is_some(), rate(setup.settings.model, packs));
    let unit_of = |table: usize| if has_parts && table < 2 { 2.0 * unit } else { unit };
    let format = |table| if packs { Format::Fixed { unit: unit_of(table) } } else { Format::Float };
    let (objective, specs) = plan(setup).unwrap().into_parts();
    let random = |at: usize| {
        let mut table = Matrix::zeros(specs[at].writes.0.len(), DIM).unwrap();
        table.fill_packed((0.3 / unit_of(at)) as i16, Random::new(at as u64));
        table.unpack(unit_of(at));
        table
    };
    let mut tables: Vec<_> = (0..specs.len()).map(random).collect();
    let (before, mut totals) = (tables.iter().map(plain).collect(), LossTotals::default());
    let packed = if packs { 0..tables.len() } else { 0..0 };
    packed.clone().for_each(|at| tables[at].pack(unit_of(at)));
    {
        let threads = Threads::plan(1, false, 1, 1, 1);
        let mut scratch = Matrix::zeros(objective.scratch_rows(), DIM).unwrap();
        let mut replicas: Vec<_> = tables
            .iter()
            .map(|table| Replica::new((table.rows(), DIM), 0, &threads).unwrap())
            .collect();
        let stores = replicas.iter_mut().zip(&mut tables).zip(0..);
        let stores =
            stores.map(|((own, all), at)| own.open(kernel, all.share().in_format(format(at))));
        let (mut stores, scratch): (Vec<_>, _) =
            (stores.collect(), scratch.share().in_format(format(2)));
        let (mut worker, random) = (objective.worker(kernel, scratch), Random::new(1));
        let task = Task { tokens: 0..WORDS, rates: rate..rate, random, subsampling: random };
        worker.start(&task, &mut stores).unwrap();
        while worker.step(&mut stores, &mut totals) > 0 {}
    }
    packed.for_each(|at| tables[at].unpack(unit_of(at)));
    (before, tables.iter().map(plain).collect(), totals.loss)
}

fn check(case: Case, packs: bool) {
    let mut corpus: Vec<_> = (0..WORDS).collect();
    Random::new(2).shuffle(&mut corpus);
    let tree = huffman(&(1..=WORDS as u64).collect::<Vec<_>>()).unwrap();
    let run = |kernel| (kernel, run_loop(case.setup(&corpus, &tree), kernel, packs));
    let runs: Vec<_> = Kernel::available().into_iter().map(run).collect();
    let (_, (before, ..)) = &runs[0];

    let (lists, noise) = (paths(&tree).unwrap(), vec![NOISE; case.negative]);
    let turn = |&step: &u32| ((step & !LEFT) as usize, step & LEFT != 0);
    let paths: Vec<Vec<_>> =
        (0..WORDS as u32).map(|word| lists.of(word).iter().map(turn).collect()).collect();
    let members = |word| {
        [word].into_iter().chain(case.ngrams_of(word).into_iter().map(|row| WORDS + row)).collect()
    };
    let members: Vec<Vec<_>> = (0..WORDS).map(members).collect();
    let losses = [
        (case.negative > 0).then_some(Loss::NegativeSampling { noise: &noise }),
        case.softmax().then_some(Loss::Softmax),
        case.hierarchical.then_some(Loss::Hierarchical { paths: &paths }),
    ];
    let (inputs, outputs) = before.split_at(1 + usize::from(case.subwords));
    let mut reference = Reference {
        model: case.model,
        reach: case.reach,
        rate: rate(case.model, packs).into(),
        inputs: inputs.concat(),
        members: &members,
        losses: losses.into_iter().flatten().zip(outputs.iter().cloned()).collect(),
    };
    let sentences = [0].iter().chain(&SENTENCE_ENDS).zip(SENTENCE_ENDS);
    let total: f64 = sentences.map(|(&start, end)| reference.train(&corpus[start..end])).sum();
    let outputs = reference.losses.into_iter().flat_map(|(_, rows)| rows);
    let expected: Rows = reference.inputs.into_iter().chain(outputs).collect();

    let distance = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| (a - b).abs()).sum::<f64>();
    for (kernel, (_, after, loss)) in &runs {
        let name = format!("{}, {case:?}", kernel.name());
        let tolerance = if packs { 5e-2 } else { 1e-3 };
        assert!((loss / total - 1.0).abs() < tolerance, "{name}: a loss of {loss}, not {total}");
        let rows = before.iter().flatten().zip(after.iter().flatten()).zip(&expected);
        if packs {
            // Rounding is noise, so the changes agree along the reference's, table by table.
            let mut rows = rows;
            for table in before {
                let (mut along, mut whole) = (0.0, 0.0);
                for ((old, new), expected) in rows.by_ref().take(table.len()) {
                    for at in 0..DIM {
                        along += (new[at] - old[at]) * (expected[at] - old[at]);
                        whole += (expected[at] - old[at]).powi(2);
                    }
                }
                assert!((along / whole - 1.0).abs() < 0.2, "{name}: {along} of {whole}");
            }
            continue;
        }
        for (row, ((old, new), expected)) in rows.enumerate() {
            let (error, change) = (distance(new, expected), distance(old, expected));
            assert!(error <= 0.03 * change + 2e-6, "{name}: row {row}, {error} of {change}");
        }
    }
}

#[test]
fn every_path_of_the_loop_takes_the_steps_of_the_reference() {
    for model in [Model::Skipgram, Model::CbowMean, Model::CbowSum] {
        for (negative, hierarchical) in [(5, false), (11, false), (0, true), (2, true), (0, false)]
        {
            // The higher the rate, the smaller CBOW's batches.
            for (reach, planned_rate, subwords) in [
                ((2, 2), 0.02, false),
                ((3, 0), 0.05, false),
                ((0, 2), 0.05, true),
                ((8, 8), 0.02, true),
                ((8, 8), 0.2, false),
            ] {
                let case = Case { model, reach, negative, hierarchical, subwords, planned_rate };
                check(case, false);
                if model != Model::CbowSum && [2, 5].contains(&negative) && reach.1 != 8 {
                    check(case, true);
                }
            }
        }
    }
}
