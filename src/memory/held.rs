//! Values that are only read, whoever owns their memory.

use std::ops::Deref;

/// A buffer, a mapped file or a NumPy array. Each use is a virtual call, so a hot loop takes the
/// slice once.
pub struct Held<T>(Box<dyn AsRef<[T]> + Send + Sync>);

impl<T> Held<T> {
    pub fn new(owner: impl AsRef<[T]> + Send + Sync + 'static) -> Self {
        Self(Box::new(owner))
    }
}

impl<T> Deref for Held<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        (*self.0).as_ref()
    }
}
