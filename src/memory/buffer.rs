//! A vector whose every allocation can fail.

use std::ops::{Deref, DerefMut, RangeBounds};

use bytemuck::Zeroable;

use super::allocate;
use crate::error::{Error, Result};

/// `realloc` may copy a block up to this size, and so hold it twice. It remaps a larger one.
const LARGEST_COPY: usize = 32 << 20;

/// `Vec`'s methods under `Vec`'s names. Those that may allocate return a `Result`, and there is no
/// `Clone` or `FromIterator`, so nothing that is done to a buffer can abort.
#[derive(Debug, PartialEq)]
pub struct Buffer<T>(Vec<T>);

impl<T> Buffer<T> {
    pub const fn new() -> Self {
        Self(Vec::new())
    }

    pub fn with_capacity(capacity: usize) -> Result<Self> {
        let mut buffer = Self::new();
        buffer.grow_to(capacity)?;
        Ok(buffer)
    }

    pub fn collect(items: impl IntoIterator<Item = T>) -> Result<Self> {
        let mut buffer = Self::new();
        buffer.extend(items)?;
        Ok(buffer)
    }

    /// Stops at the first item that is an error.
    pub fn try_collect<E: From<Error>>(
        items: impl IntoIterator<Item = std::result::Result<T, E>>,
    ) -> std::result::Result<Self, E> {
        let items = items.into_iter();
        let mut buffer = Self::with_capacity(items.size_hint().0)?;
        for item in items {
            buffer.push(item?)?;
        }
        Ok(buffer)
    }

    /// Raises the capacity to exactly this, if it is lower.
    #[cold]
    pub fn grow_to(&mut self, capacity: usize) -> Result<()> {
        if capacity <= self.capacity() {
            return Ok(());
        }
        let (old, more) = (self.capacity() * size_of::<T>(), capacity - self.len());
        let bytes = capacity.saturating_mul(size_of::<T>()) - old.saturating_sub(LARGEST_COPY);
        allocate(bytes, || self.0.try_reserve_exact(more))
    }

    /// Also lends the vector, to code that adds at most `more` values and cannot report a failure.
    #[inline(always)]
    pub fn reserve(&mut self, more: usize) -> Result<&mut Vec<T>> {
        if more > self.capacity() - self.len() {
            self.grow_to(self.len().saturating_add(more).max(2 * self.capacity()).max(4))?;
        }
        Ok(&mut self.0)
    }

    #[inline(always)]
    pub fn push(&mut self, value: T) -> Result<()> {
        self.reserve(1)?.push(value);
        Ok(())
    }

    #[inline]
    pub fn extend(&mut self, items: impl IntoIterator<Item = T>) -> Result<()> {
        let mut items = items.into_iter();
        let (fewest, most) = items.size_hint();
        self.reserve(fewest)?;
        if most.is_some_and(|most| most <= self.capacity() - self.len()) {
            self.0.extend(items);
            return Ok(());
        }
        items.try_for_each(|item| self.push(item))
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.0.len()
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    #[inline(always)]
    pub fn capacity(&self) -> usize {
        self.0.capacity()
    }

    #[inline]
    pub fn clear(&mut self) {
        self.0.clear();
    }

    #[inline]
    pub fn truncate(&mut self, len: usize) {
        self.0.truncate(len);
    }

    #[inline]
    pub fn pop(&mut self) -> Option<T> {
        self.0.pop()
    }

    #[inline]
    pub fn drain(&mut self, range: impl RangeBounds<usize>) -> std::vec::Drain<'_, T> {
        self.0.drain(range)
    }

    pub fn retain_mut(&mut self, keep: impl FnMut(&mut T) -> bool) {
        self.0.retain_mut(keep);
    }

    pub fn dedup(&mut self)
    where
        T: PartialEq,
    {
        self.0.dedup();
    }

    pub fn shrink_to_fit(&mut self) {
        self.0.shrink_to_fit();
    }

    pub fn into_vec(self) -> Vec<T> {
        self.0
    }
}

impl<T: Clone> Buffer<T> {
    /// As `vec![value; len]`.
    pub fn filled(value: T, len: usize) -> Result<Self> {
        let mut buffer = Self::with_capacity(len)?;
        buffer.0.resize(len, value);
        Ok(buffer)
    }

    pub fn copy_of(values: &[T]) -> Result<Self> {
        let mut buffer = Self::with_capacity(values.len())?;
        buffer.0.extend_from_slice(values);
        Ok(buffer)
    }

    #[inline(always)]
    pub fn extend_from_slice(&mut self, values: &[T]) -> Result<()> {
        self.reserve(values.len())?.extend_from_slice(values);
        Ok(())
    }

    #[inline]
    pub fn resize(&mut self, len: usize, value: T) -> Result<()> {
        self.reserve(len.saturating_sub(self.len()))?.resize(len, value);
        Ok(())
    }
}

impl<T: Zeroable> Buffer<T> {
    /// Pages are not touched until they are used.
    pub fn zeros(len: usize) -> Result<Self> {
        let bytes = len.saturating_mul(size_of::<T>());
        allocate(bytes, || bytemuck::allocation::try_zeroed_vec(len)).map(Self)
    }
}

impl<T> Default for Buffer<T> {
    fn default() -> Self {
        Self::new()
    }
}

/// For values that are allocated already, or so few that they fit in the headroom.
impl<T> From<Vec<T>> for Buffer<T> {
    fn from(values: Vec<T>) -> Self {
        Self(values)
    }
}

impl<T> Deref for Buffer<T> {
    type Target = [T];

    #[inline(always)]
    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> DerefMut for Buffer<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [T] {
        &mut self.0
    }
}

impl<T> AsRef<[T]> for Buffer<T> {
    fn as_ref(&self) -> &[T] {
        self
    }
}

impl<T> IntoIterator for Buffer<T> {
    type Item = T;
    type IntoIter = std::vec::IntoIter<T>;

    fn into_iter(self) -> Self::IntoIter {
        self.0.into_iter()
    }
}

impl<'a, T> IntoIterator for &'a Buffer<T> {
    type Item = &'a T;
    type IntoIter = std::slice::Iter<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter()
    }
}

impl<'a, T> IntoIterator for &'a mut Buffer<T> {
    type Item = &'a mut T;
    type IntoIter = std::slice::IterMut<'a, T>;

    fn into_iter(self) -> Self::IntoIter {
        self.iter_mut()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_impossible_size_is_an_error_that_keeps_the_values() {
        let mut values = Buffer::copy_of(&[1u64, 2]).unwrap();
        for len in [1 << 55, usize::MAX] {
            assert!(matches!(Buffer::<u64>::zeros(len), Err(Error::Memory(_))));
            assert!(matches!(Buffer::collect(0..len), Err(Error::Memory(_))));
            assert!(matches!(values.resize(len, 0), Err(Error::Memory(_))));
        }
        values.extend((3..100).filter(|value| value % 40 == 0)).unwrap();
        assert_eq!(*values, [1, 2, 40, 80]);
    }
}
