//! Exhaustive nearest-neighbour search over float32 and quantised rows, and search by words.

mod copies;
mod int8;
mod integer_lanes;
mod postings;
mod product_quantizer;
mod products;
mod scan;
mod top_k;

pub use int8::Int8Query;
pub use postings::Postings;
pub use product_quantizer::{CENTROIDS, ProductQuantizer, TableQuery};
pub use products::Candidates;
pub use scan::{CosineQuery, FloatQuery, Query, Scan, Selection};
pub use top_k::TopK;
