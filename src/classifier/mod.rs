//! The text classifier: a weighted sum of a text's input rows predicts its labels.
//!
//! `features` says which rows a word has, `bags` which a text has, and `documents` finds them for
//! many texts at once. `objective` gives those examples to word2vec's batches and losses.
//!
//! `predictor` is the one way from new texts to labels: through `splitting`, the `hidden` vector,
//! the scores of the `outputs`, and then a `link` or the `tree`, to the `likeliest` labels.

mod bags;
pub mod calibration;
pub mod documents;
pub mod features;
pub mod hidden;
mod likeliest;
pub mod link;
pub mod objective;
pub mod outputs;
pub mod predictor;
pub mod splitting;
pub mod tree;
mod word_queue;
