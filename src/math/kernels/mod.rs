//! The arithmetic of training, written once over [`Lanes`](super::simd::Lanes).
#![allow(unsafe_code)]

pub mod adagrad;
pub mod exp;
pub mod rows;
pub mod tile;
#[cfg(test)]
mod twins;
