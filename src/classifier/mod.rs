//! The text classifier: a weighted sum of a text's input rows predicts its labels.
//!
//! `features` says which rows a text has, and `documents` finds them for many texts at once.
//! `objective` gives those examples to word2vec's batches and losses.

pub mod documents;
pub mod features;
mod hidden;
pub mod objective;
mod word_queue;
