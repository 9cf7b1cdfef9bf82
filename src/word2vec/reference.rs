//! Skip-gram and CBOW in plain scalar code: what every fast path must do, and is tested against.
//!
//! A *hidden vector* h, made of input rows, predicts a target word. Each loss scores h against some
//! output rows u, by s = h·u, and wants each score to move by an *error* e, which is minus the
//! loss's derivative by s. The step is then u += rate · e · h, and h += rate · Σ e · u.

use super::Model;

pub type Rows = Vec<Vec<f64>>;

pub enum Loss<'a> {
    /// Tell the target from `noise` words, which the real loop draws anew for each target.
    NegativeSampling {
        noise: &'a [usize],
    },
    /// For each word, the nodes on its path down a tree, and whether it turns left there.
    Hierarchical {
        paths: &'a [Vec<(usize, bool)>],
    },
    Softmax,
}

impl Loss<'_> {
    /// The loss of predicting `target`, and the error of each output row that it involves.
    fn errors(&self, score: impl Fn(usize) -> f64, rows: usize, target: usize) -> Errors {
        match self {
            Self::NegativeSampling { noise } => {
                let noise = noise.iter().map(|&word| (word, false));
                logistic(score, [(target, true)].into_iter().chain(noise))
            }
            Self::Hierarchical { paths } => logistic(score, paths[target].iter().copied()),
            Self::Softmax => {
                let total: f64 = (0..rows).map(|row| score(row).exp()).sum();
                let error = |row| (row, f64::from(row == target) - score(row).exp() / total);
                (total.ln() - score(target), (0..rows).map(error).collect())
            }
        }
    }
}

type Errors = (f64, Vec<(usize, f64)>);

/// A logistic regression for each output row, with its label.
fn logistic(score: impl Fn(usize) -> f64, labels: impl Iterator<Item = (usize, bool)>) -> Errors {
    let (mut loss, mut errors) = (0.0, Vec::new());
    for (row, label) in labels {
        let chance = 1.0 / (1.0 + (-score(row)).exp());
        loss -= if label { chance } else { 1.0 - chance }.ln();
        errors.push((row, f64::from(label) - chance));
    }
    (loss, errors)
}

pub struct Reference<'a> {
    pub model: Model,
    /// How far before and after a word its context reaches.
    pub reach: (usize, usize),
    pub rate: f64,
    pub inputs: Rows,
    /// For each word, the input rows whose mean it is: its own, and any of its n-grams.
    pub members: &'a [Vec<usize>],
    /// Each loss, with its output rows.
    pub losses: Vec<(Loss<'a>, Rows)>,
}

impl Reference<'_> {
    /// Trains on one sentence, and returns its loss.
    pub fn train(&mut self, sentence: &[usize]) -> f64 {
        let mut loss = 0.0;
        for (at, &centre) in sentence.iter().enumerate() {
            let before = &sentence[at.saturating_sub(self.reach.0)..at];
            let after = &sentence[at + 1..sentence.len().min(at + 1 + self.reach.1)];
            let context = [before, after].concat();
            let share = 1.0 / context.len() as f64;
            // As in word2vec, under the mean each word takes the whole gradient, and under the sum
            // its share.
            loss += match self.model {
                _ if context.is_empty() => 0.0,
                Model::Skipgram => {
                    context.iter().map(|&word| self.step(&[centre], (1.0, 1.0), word)).sum()
                }
                Model::CbowMean => self.step(&context, (share, 1.0), centre),
                Model::CbowSum => self.step(&context, (1.0, share), centre),
            };
        }
        loss
    }

    /// The sum of `words`, times `weight`, predicts `target`. Each takes `share` of the gradient.
    fn step(&mut self, words: &[usize], (weight, share): (f64, f64), target: usize) -> f64 {
        let [mut hidden, mut gradient] = [(); 2].map(|()| vec![0.0; self.inputs[0].len()]);
        for rows in words.iter().map(|&word| &self.members[word]) {
            for &row in rows {
                add(&mut hidden, weight / rows.len() as f64, &self.inputs[row]);
            }
        }
        let mut total = 0.0;
        for (loss, outputs) in &mut self.losses {
            let score = |row: usize| hidden.iter().zip(&outputs[row]).map(|(h, u)| h * u).sum();
            let (value, errors) = loss.errors(score, outputs.len(), target);
            for &(row, error) in &errors {
                add(&mut gradient, error, &outputs[row]);
            }
            for &(row, error) in &errors {
                add(&mut outputs[row], self.rate * error, &hidden);
            }
            total += value;
        }
        // As in fastText, each row of a word takes the word's whole change.
        for &row in words.iter().flat_map(|&word| &self.members[word]) {
            add(&mut self.inputs[row], self.rate * share, &gradient);
        }
        total
    }
}

fn add(target: &mut [f64], scale: f64, source: &[f64]) {
    target.iter_mut().zip(source).for_each(|(value, term)| *value += scale * term);
}
