//! The arithmetic of training, written once over [`Lanes`](super::simd::Lanes).
#![allow(unsafe_code)]
// An iterator adapter that is not inlined would force every vector out to memory.
#![allow(clippy::needless_range_loop, clippy::manual_memcpy)]

/// Runs `$body` with a count from 1 to 8 as a constant, so that loops over it unroll into registers.
macro_rules! unrolled {
    ($count:expr, |$constant:ident| $body:expr) => {
        unrolled!($count, |$constant| $body, 1 2 3 4 5 6 7 8)
    };
    ($count:expr, |$constant:ident| $body:expr, $($each:literal)*) => {
        match $count {
            $($each => {
                const $constant: usize = $each;
                $body
            })*
            count => panic!("cannot unroll {count} times"),
        }
    };
}

pub mod adagrad;
pub mod exp;
pub mod products;
pub mod rows;
pub mod tile;
#[cfg(test)]
mod twins;
