//! Paragraph vectors (Le and Mikolov, 2014): word2vec with an input row for each document's tag.
//!
//! They take word2vec's settings. With `Model::Skipgram` a tag predicts its document's words, which
//! is DBOW; with CBOW it joins every window of its document, which is DM. `pieces` puts an epoch in
//! order, `examples` turns text into batches, `objective` trains, and `inference` fits new texts.

mod examples;
mod inference;
mod objective;
mod pieces;

pub use inference::{Inference, InferenceSchedule};
pub use objective::{Setup, plan};
pub use pieces::Documents;
