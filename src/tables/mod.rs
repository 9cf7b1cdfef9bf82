//! The hot parts of the table reader: cells of [`delimited`] text, and a column's [`distinct`]
//! values. Python chooses the dialect and the header, and words the errors.

pub mod delimited;
pub mod distinct;
