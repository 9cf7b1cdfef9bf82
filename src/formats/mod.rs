//! Parsing and printing the rows of foreign vector files.
