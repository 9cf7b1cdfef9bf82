//! Keys held in flat arrays, and the index that finds them.
