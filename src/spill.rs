//! An array that stays in memory while it is small, and then moves to a temporary file.
//!
//! The file has no name, so nothing is left however the process ends. It is filled by `write`,
//! which reports a full disk as an error where a store to a mapping would raise SIGBUS.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard};

use bytemuck::{Pod, cast_slice, cast_slice_mut};
use memmap2::Mmap;
use rayon::prelude::*;

use crate::error::{AtPath, Result};
use crate::memory::{self, Buffer, Held};

/// Positions and lengths count values, not bytes.
pub struct SpillBuffer<T> {
    len: usize,
    most_in_memory: usize,
    values: Mutex<Buffer<T>>,
    file: Option<File>,
    temp_dir: PathBuf,
}

impl<T: Pod + Send + Sync> SpillBuffer<T> {
    /// The values move to a file in `temp_dir` once they take more than `resident` bytes.
    pub fn new(resident: usize, temp_dir: &Path) -> Self {
        Self {
            len: 0,
            most_in_memory: resident / size_of::<T>(),
            values: Mutex::default(),
            file: None,
            temp_dir: temp_dir.to_owned(),
        }
    }

    /// The position after the last value.
    pub fn end(&self) -> usize {
        self.len
    }

    pub fn append(&mut self, values: &[T]) -> Result<()> {
        let start = self.lengthen(values.len())?;
        if self.file.is_some() {
            return self.write(start, values);
        }
        // In parallel, because first touching the pages costs more than the copy.
        let copies = values.par_iter().with_min_len(1 << 12).copied();
        self.in_memory().reserve(values.len())?.par_extend(copies);
        Ok(())
    }

    /// Adds `more` places, which any thread may then write, and says where they start.
    pub fn grow(&mut self, more: usize) -> Result<usize> {
        let start = self.lengthen(more)?;
        if self.file.is_none() {
            self.in_memory().resize(self.len, T::zeroed())?;
        }
        Ok(start)
    }

    /// Reserves memory for `more` values or moves to the file, and returns the old length.
    fn lengthen(&mut self, more: usize) -> Result<usize> {
        let start = self.len;
        self.len += more;
        if self.len <= self.most_in_memory {
            let mut values = self.in_memory();
            if self.len > values.capacity() {
                values.grow_to(self.len.saturating_mul(2).min(self.most_in_memory))?;
            }
        } else if self.file.is_none() {
            self.file = Some(tempfile::tempfile_in(&self.temp_dir).at(&self.temp_dir)?);
            let earlier = std::mem::take(&mut *self.in_memory());
            self.write(0, &earlier)?;
        }
        Ok(start)
    }

    pub fn write(&self, start: usize, values: &[T]) -> Result<()> {
        let Some(mut file) = self.file_from(start) else {
            self.in_memory()[start..][..values.len()].copy_from_slice(values);
            return Ok(());
        };
        file.write_all(cast_slice(values)).at(&self.temp_dir)
    }

    pub fn read(&self, start: usize, values: &mut [T]) -> Result<()> {
        let Some(mut file) = self.file_from(start) else {
            values.copy_from_slice(&self.in_memory()[start..][..values.len()]);
            return Ok(());
        };
        file.read_exact(cast_slice_mut(values)).at(&self.temp_dir)
    }

    /// The values, in memory or mapped. A mapping ends with the last value that was written.
    pub fn finish(self) -> Result<Held<T>> {
        let Some(file) = &self.file else {
            let mut values = std::mem::take(&mut *self.in_memory());
            values.shrink_to_fit();
            return Ok(Held::new(values));
        };
        #[allow(unsafe_code)]
        // SAFETY: the file has no name, and its only handle closes here, so nothing can change it.
        let mapping = unsafe { Mmap::map(file) };
        Ok(Held::new(Mapped(memory::mapped(mapping.at(&self.temp_dir))?)))
    }

    fn in_memory(&self) -> MutexGuard<'_, Buffer<T>> {
        self.values.lock().expect("no writer panics")
    }

    fn file_from(&self, start: usize) -> Option<Position<'_>> {
        Some(Position { file: self.file.as_ref()?, at: start as u64 * size_of::<T>() as u64 })
    }
}

struct Mapped(Mmap);

impl<T: Pod> AsRef<[T]> for Mapped {
    fn as_ref(&self) -> &[T] {
        cast_slice(&self.0)
    }
}

/// One thread's own position in a shared file.
struct Position<'a> {
    file: &'a File,
    at: u64,
}

impl Write for Position<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        #[cfg(unix)]
        let written = std::os::unix::fs::FileExt::write_at(self.file, bytes, self.at);
        #[cfg(windows)]
        let written = std::os::windows::fs::FileExt::seek_write(self.file, bytes, self.at);
        written.inspect(|&count| self.at += count as u64)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Read for Position<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        #[cfg(unix)]
        let read = std::os::unix::fs::FileExt::read_at(self.file, bytes, self.at);
        #[cfg(windows)]
        let read = std::os::windows::fs::FileExt::seek_read(self.file, bytes, self.at);
        read.inspect(|&count| self.at += count as u64)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spilling_does_not_change_the_values() {
        let values: Vec<u32> = (0..1000).collect();
        for resident in [0, 1234, 3999, 4000, usize::MAX] {
            let mut buffer = SpillBuffer::new(resident, &std::env::temp_dir());
            for chunk in values.chunks(77) {
                buffer.append(&chunk[..30]).unwrap();
                let start = buffer.grow(chunk.len() - 30).unwrap();
                buffer.write(start, &chunk[30..]).unwrap();
            }
            assert_eq!(buffer.file.is_some(), resident < 4000);
            let mut some = [0; 3];
            buffer.read(500, &mut some).unwrap();
            assert_eq!(some, [500, 501, 502]);
            assert_eq!(*buffer.finish().unwrap(), values);
        }
    }
}
