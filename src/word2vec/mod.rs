//! Skip-gram and CBOW, with every loss, on words or subwords.

pub mod ngrams;
