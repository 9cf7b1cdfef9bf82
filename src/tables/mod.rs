//! The hot parts of the table reader: the cells of [`delimited`] text and of [`json_lines`], and a
//! column's [`distinct`] values. Python chooses the dialect and the header, and words the errors.

pub mod delimited;
pub mod distinct;
pub mod json_lines;
pub mod new_fields;
