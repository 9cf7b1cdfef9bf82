//! The parts of the loop against plain twins. `twins` tests whole passes.

use super::losses::alias::{AliasTable, chances};
use super::losses::noise::{MOST_DRAWS, Noise, Recycling};
use super::subsampling::{Stream, SubsampledChunk, Subsampler, keep_chance};
use super::tree::{LEFT, huffman, paths};
use crate::math::kernels::rows::copy;
use crate::math::matrix::Matrix;
use crate::math::prefetch::PrefetchQueue;
use crate::math::random::Random;
use crate::math::simd::Kernel;
use crate::memory::Held;
use crate::train::replica::Replica;
use crate::train::threads::Threads;

const COUNTS: [u64; 7] = [900, 300, 40, 40, 9, 0, 1];

#[test]
fn the_alias_table_draws_by_a_power_of_the_counts() {
    const DRAWS: usize = 200_000;
    assert_eq!(*chances(&[81, 0, 1], 0.75).unwrap(), [27.0 / 28.0, 0.0, 1.0 / 28.0]);
    for exponent in [0.75, 0.0, -0.5] {
        let (chances, mut random) = (chances(&COUNTS, exponent).unwrap(), Random::new(1));
        let (table, mut shares) = (AliasTable::new(&chances).unwrap(), [0.0; COUNTS.len()]);
        (0..DRAWS).for_each(|_| shares[table.draw(&mut random) as usize] += 1.0 / DRAWS as f64);
        for (share, chance) in shares.iter().zip(chances) {
            assert!((share - chance).abs() <= 4.0 * (chance / DRAWS as f64).sqrt());
        }
    }
}

#[test]
fn recycled_noise_keeps_the_distribution() {
    const DRAWS: usize = 200_000;
    let (kernel, chances) = (Kernel::choose().unwrap(), chances(&COUNTS, 0.75).unwrap());
    let (sampler, threads) = (AliasTable::new(&chances).unwrap(), Threads::plan(1, false, 1, 1, 1));
    let (short, long) = (Recycling { lap: MOST_DRAWS, uses: 16 }, Recycling { lap: 150, uses: 4 });
    for recycling in [Recycling::NONE, long, short] {
        let [mut table, mut seen] =
            [COUNTS.len(), DRAWS].map(|rows| Matrix::zeros(rows, 1).unwrap());
        (0..COUNTS.len()).for_each(|word| table.row_mut(word)[0] = word as f32);
        let mut replica = Replica::new((table.rows(), 1), 0, &threads).unwrap();
        let (mut store, log) = (replica.open(kernel, table.share()), seen.share());
        let (mut pool, mut queue) = (Noise::default(), PrefetchQueue::default());
        pool.restart(Random::new(2), recycling);
        for first in (0..DRAWS).step_by(MOST_DRAWS) {
            let rows = pool.take(MOST_DRAWS, &sampler, &mut store, &mut queue);
            (0..MOST_DRAWS).for_each(|at| copy(kernel, rows[at], log.row(first + at)));
        }
        for (word, chance) in chances.iter().enumerate() {
            let drawn = (0..DRAWS).filter(|&row| seen.row(row)[0] == word as f32).count();
            let deviation = (chance * recycling.uses as f64 / DRAWS as f64).sqrt();
            assert!((drawn as f64 / DRAWS as f64 - chance).abs() <= 4.0 * deviation, "word {word}");
        }
    }
}

#[test]
fn the_tree_is_as_short_as_can_be_and_its_leaves_share_all_probability() {
    let mut random = Random::new(3);
    for words in 2..60 {
        let counts: Vec<u64> = (0..words).map(|_| 1 + random.below(20).pow(3) as u64).collect();
        let paths = paths(&huffman(&counts).unwrap()).unwrap();
        let (mut weights, mut least) = (counts.clone(), 0);
        while weights.len() > 1 {
            weights.sort_by(|a, b| b.cmp(a));
            let joined = weights.pop().unwrap() + weights.pop().unwrap();
            weights.push(joined);
            least += joined;
        }
        let cost = |word: u32| counts[word as usize] * paths.of(word).len() as u64;
        assert_eq!((0..words).map(cost).sum::<u64>(), least);

        let left = |node: u32| f64::from(node + 1) / 100.0;
        let turn =
            |&step: &u32| if step & LEFT == 0 { 1.0 - left(step) } else { left(step & !LEFT) };
        let chance = |word| paths.of(word).iter().map(turn).product::<f64>();
        assert!(((0..words).map(chance).sum::<f64>() - 1.0).abs() < 1e-12);
    }
}

#[test]
fn a_corrupt_tree_is_refused() {
    for children in
        [[[0, !0], [!1, !2]], [[1, !0], [!0, !1]], [[1, !0], [!1, !9]], [[5, !0], [!1, !2]]]
    {
        assert!(paths(&children).is_err());
    }
}

#[test]
fn subsampling_keeps_what_the_tools_keep() {
    assert!((keep_chance(1, 10, 1e-3) - 0.11).abs() < 1e-12);
    assert_eq!([keep_chance(1, 1000, 1e-3), keep_chance(9, 10, 0.0)], [1.0; 2]);
}

/// Each centre of the chunk, with the words before and after it.
fn windows(chunk: &SubsampledChunk, (before, after): (usize, usize)) -> Vec<(u32, Vec<u32>)> {
    let mut found = Vec::new();
    for (&start, &end) in [0].iter().chain(&chunk.ends).zip(&chunk.ends) {
        let sentence = start..end;
        for centre in sentence.clone().filter(|centre| chunk.centres.contains(centre)) {
            let start = centre.saturating_sub(before).max(sentence.start);
            let window = &chunk.words[start..sentence.end.min(centre + after + 1)];
            found.push((chunk.words[centre], window.to_vec()));
        }
    }
    found
}

#[test]
fn windows_do_not_depend_on_where_chunks_are_cut() {
    let mut random = Random::new(4);
    for _ in 0..200 {
        let tokens = 1 + random.below(120);
        let ids: Vec<u32> = (0..tokens).map(|_| random.below(7) as u32).collect();
        let mut ends: Vec<u64> = (1..tokens as u64).filter(|_| random.below(15) == 0).collect();
        ends.push(tokens as u64);
        // Id 2 has no row, and id 6 is beyond the list.
        let rows = vec![1, 0, u32::MAX, 2, 3, 4];
        let subsampler = Subsampler::new(&rows, &[0.3, 0.7, 1.0, 1.0, 1.0]).unwrap();
        let certain = ids.iter().filter(|id| (3..6).contains(*id)).map(|id| id - 1);
        let certain: Vec<_> = certain.collect();
        let stream =
            Stream { ids: Held::new(ids), sentence_ends: Held::new(ends), rows: rows.into() };
        let reach = (random.below(6), random.below(6));
        let in_chunks_of = |length: usize| -> Vec<_> {
            let load = |start: usize| {
                let (mut chunk, end) = (SubsampledChunk::default(), tokens.min(start + length));
                chunk.load(&stream, &subsampler, start..end, reach, Random::new(5)).unwrap();
                windows(&chunk, reach)
            };
            (0..tokens).step_by(length).flat_map(load).collect()
        };
        let whole = in_chunks_of(tokens);
        assert!(whole.iter().map(|window| window.0).filter(|&row| row >= 2).eq(certain));
        assert_eq!(in_chunks_of(1 + random.below(20)), whole);
    }
}
