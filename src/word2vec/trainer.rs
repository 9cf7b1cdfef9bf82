//! The tables of a word2vec run, and the rounds that threads take over them.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;

use super::inputs::{Composition, Inputs};
use super::noise::{self, AliasTable, NoisePool, Recycling};
use super::outputs::{Losses, Outputs};
use super::passage::{Passage, Sieve, Stream, keep_chance};
use super::tree::{self, LEFT};
use super::windows::Worker;
use super::{Model, RowLists, Settings};
use crate::error::Result;
use crate::math::kernels::rows::Blend;
use crate::math::kernels::tile::MAX_INPUTS;
use crate::math::matrix::Matrix;
use crate::math::random::Random;
use crate::math::simd::Kernel;
use crate::run::replica::{Privacy, Replica, merge_round};
use crate::run::schedule::{CHUNK_TOKENS, Schedule, merge_compensation};
use crate::run::{Crew, Tally, Trainer};

/// What is known of the model's words. Empty lists mean none.
#[derive(Default)]
pub struct Lexicon {
    /// The counts that noise and subsampling go by.
    pub counts: Vec<u64>,
    pub frozen: Vec<bool>,
    /// Each word's rows in the n-gram table, which has `ngram_rows` of them, busiest first.
    pub ngrams: RowLists,
    pub ngram_rows: usize,
    /// For hierarchical softmax.
    pub tree: Vec<[i64; 2]>,
}

/// What a thread keeps from round to round.
struct Seat {
    replicas: Vec<Replica>,
    ring: Matrix,
    hidden: Matrix,
    passage: Passage,
}

pub struct Word2Vec {
    kernel: Kernel,
    settings: Settings,
    stream: Stream,
    sieve: Sieve,
    composition: Composition,
    noise: Option<(AliasTable, Recycling)>,
    paths: Option<RowLists>,
    schedule: Schedule,
    tables: Vec<(&'static str, Matrix)>,
    seats: Vec<Seat>,
    contended_writes: f64,
}

impl Word2Vec {
    pub fn new(
        kernel: Kernel,
        settings: Settings,
        stream: Stream,
        lexicon: Lexicon,
    ) -> Result<Self> {
        let Lexicon { counts, frozen, ngrams, ngram_rows, tree } = lexicon;
        let (words, dim, random) = (counts.len(), settings.dim, Random::new(settings.seed));
        let start = |rows, label| {
            Matrix::uniform(
                rows,
                dim,
                crate::knob("INIT", 1.0) as f32 / dim as f32,
                random.fork(label),
            )
        };
        let has_contexts = settings.negative > 0 || settings.softmax;
        let tables = vec![
            ("words", start(words, 0)?),
            ("ngrams", start(ngram_rows, 1)?),
            ("contexts", Matrix::zeros(if has_contexts { words } else { 0 }, dim)?),
            ("nodes", Matrix::zeros(tree.len(), dim)?),
        ];

        let total = counts.iter().sum();
        let kept: Vec<f64> =
            counts.iter().map(|&count| keep_chance(count, total, settings.sample)).collect();
        let noise_chances = noise::chances(&counts, settings.ns_exponent);
        let span = settings.reach.0 + settings.reach.1;
        let tiles = if settings.model == Model::Skipgram { span.div_ceil(MAX_INPUTS) } else { 1 };
        let recycling =
            Recycling::choose(span * tiles * settings.negative, size_of_val(tables[2].1.padded()));
        let paths = (!tree.is_empty()).then(|| tree::paths(&tree)).transpose()?;

        // How often a token of the corpus writes each row of each table.
        let as_word: Vec<f64> = counts
            .iter()
            .zip(&kept)
            .map(|(&count, kept)| count as f64 * kept / total as f64)
            .collect();
        let draws = as_word.iter().sum::<f64>() * (tiles * settings.negative) as f64;
        let as_context = |word: usize| {
            if settings.softmax { 1.0 } else { as_word[word] + draws * noise_chances[word] }
        };
        let traffic = [
            as_word.clone(),
            through_lists(&ngrams, ngram_rows, &as_word),
            (0..tables[2].1.rows()).map(as_context).collect(),
            paths.as_ref().map_or(Vec::new(), |paths| through_lists(paths, tree.len(), &as_word)),
        ];

        let mut schedule = Schedule::new(
            stream.ids().len(),
            settings.epochs,
            settings.learning_rate..settings.min_learning_rate,
            random.fork(2),
        );
        let threads = schedule.threads(settings.workers, settings.deterministic);
        if settings.deterministic {
            schedule.scale_rates(merge_compensation(threads));
        }
        let privacy = traffic.each_ref().map(|writes| match threads {
            1 if !settings.deterministic => Privacy::Busiest(0),
            _ if settings.deterministic => Privacy::Touched,
            _ => Privacy::Busiest(busiest(writes)),
        });
        let contended_writes = 0.0;

        let mut frozen_ngrams = vec![false; if frozen.is_empty() { 0 } else { ngram_rows }];
        for word in (0..frozen.len()).filter(|&word| frozen[word] && ngram_rows > 0) {
            ngrams.of(word as u32).iter().for_each(|&row| frozen_ngrams[row as usize] = true);
        }
        let composition = Composition { ngrams, frozen_words: frozen, frozen_ngrams };
        let seat = |_| {
            let replicas =
                tables.iter().zip(privacy).map(|(table, privacy)| Replica::new(&table.1, privacy));
            Ok(Seat {
                replicas: replicas.collect::<Result<_>>()?,
                ring: Matrix::zeros(if composition.is_plain() { 0 } else { 2 * (span + 1).next_power_of_two() }, dim)?,
                hidden: Matrix::zeros(2, dim)?,
                passage: Passage::default(),
            })
        };
        Ok(Self {
            seats: (0..threads).map(seat).collect::<Result<_>>()?,
            sieve: Sieve::new(&stream.rows, &kept),
            noise: (settings.negative > 0).then(|| (AliasTable::new(&noise_chances), recycling)),
            kernel,
            settings,
            stream,
            composition,
            paths,
            schedule,
            tables,
            contended_writes,
        })
    }
}

/// Passes each word's traffic on to the rows in its list.
fn through_lists(lists: &RowLists, rows: usize, by_word: &[f64]) -> Vec<f64> {
    let mut traffic = vec![0.0; rows];
    for word in 0..lists.starts.len().saturating_sub(1) {
        lists
            .of(word as u32)
            .iter()
            .for_each(|row| traffic[(row & !LEFT) as usize] += by_word[word]);
    }
    traffic
}

/// How many leading rows are written so often that a private copy costs less than sharing.
fn busiest(writes_per_token: &[f64]) -> usize {
    let least = crate::knob("HOT", 8.0) / CHUNK_TOKENS as f64;
    writes_per_token.iter().take_while(|&&writes| writes >= least).count()
}

impl Trainer for Word2Vec {
    fn steps_per_epoch(&self) -> usize {
        self.schedule.chunks()
    }

    fn run_round(&mut self, crew: &Crew, epoch: usize, step: usize) -> Result<(usize, Tally)> {
        let (kernel, settings, threads) = (self.kernel, &self.settings, self.seats.len());
        let steps = self.schedule.round(epoch, step, threads, settings.deterministic);
        let shared: Vec<_> = self.tables.iter_mut().map(|table| table.1.share()).collect();
        let taken = AtomicUsize::new(0);
        let finished =
            self.seats.par_iter_mut().with_max_len(1).enumerate().map(|(seat_number, seat)| {
                let mut stores = seat
                    .replicas
                    .iter_mut()
                    .zip(&shared)
                    .map(|(replica, &rows)| replica.open(kernel, rows));
                let [words, ngrams, contexts, nodes] =
                    [(); 4].map(|()| stores.next().expect("four tables"));
                let noise = self.noise.as_ref().map(|(table, recycling)| {
                    (NoisePool::new(table, *recycling), settings.negative)
                });
                let losses =
                    Losses { noise, paths: self.paths.as_ref(), softmax: settings.softmax };
                let hidden = seat.hidden.share();
                let mut worker = Worker {
                    kernel,
                    settings,
                    inputs: Inputs::new(
                        kernel,
                        &self.composition,
                        words,
                        ngrams,
                        seat.ring.share(),
                    ),
                    outputs: Outputs::new(kernel, losses, contexts, nodes),
                    hidden: Blend { value: hidden.row(0), start: hidden.row(1) },
                };
                // Deterministic threads are dealt their chunks; the others take the next one free.
                let turn = |nth: usize| {
                    if settings.deterministic {
                        nth * threads + seat_number
                    } else {
                        taken.fetch_add(1, Relaxed)
                    }
                };
                let mut tally = Tally::default();
                for step in
                    (0..).map(|nth| steps.start + turn(nth)).take_while(|step| steps.contains(step))
                {
                    let task = self.schedule.task(step);
                    seat.passage.load(
                        &self.stream,
                        &self.sieve,
                        task.tokens.clone(),
                        settings.reach,
                        task.subsampling,
                    );
                    tally += worker.train(&seat.passage, &task, crew)?;
                    worker.stores().iter().for_each(|store| store.publish());
                    crew.advance(task.tokens.len() as u64);
                }
                Ok((worker.into_stores(), tally))
            });
        let finished: Vec<_> = finished.collect::<Result<_>>()?;
        for table in 0..shared.len() {
            merge_round(&finished.iter().map(|(stores, _)| &stores[table]).collect::<Vec<_>>());
        }
        Ok((steps.end, finished.iter().map(|&(_, tally)| tally).sum()))
    }

    fn pause_at(&mut self, step: usize) {
        self.schedule.pause = step;
    }

    fn tables(&mut self) -> &mut Vec<(&'static str, Matrix)> {
        &mut self.tables
    }
}
