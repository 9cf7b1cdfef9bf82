//! Co-occurrence counting, shared by GloVe and SVD: from an id stream to a sparse matrix.

pub mod budget;
pub mod context;
pub mod count;
mod index;
pub mod products;
mod row_sums;
pub mod sparse;
pub mod tokens;
