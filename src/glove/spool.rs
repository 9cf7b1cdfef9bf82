//! An array that grows in memory, and moves to an anonymous file once it passes its allowance.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use bytemuck::Pod;
use memmap2::Mmap;
use rayon::prelude::*;

use crate::Held;
use crate::error::{AtPath, Error, Result};

/// What one stage may use.
#[derive(Clone, Copy)]
pub struct Space<'a> {
    /// Bytes for work in progress.
    pub working: usize,
    /// Bytes of the result that may stay in memory. A larger result is mapped from a file.
    pub resident: usize,
    pub folder: &'a Path,
}

pub struct Spool<'a, T> {
    values: Vec<T>,
    file: Option<File>,
    len: usize,
    allowance: usize,
    folder: &'a Path,
}

impl<'a, T: Pod + Send + Sync> Spool<'a, T> {
    pub fn new(allowance: usize, folder: &'a Path) -> Self {
        Self { values: Vec::new(), file: None, len: 0, allowance, folder }
    }

    pub fn written(&self) -> usize {
        self.len
    }

    pub fn append(&mut self, piece: &[T]) -> Result<()> {
        self.len += piece.len();
        let most = self.allowance / size_of::<T>();
        if self.file.is_none() && self.len > most {
            let mut file = tempfile::tempfile_in(self.folder).at(self.folder)?;
            let earlier = std::mem::take(&mut self.values);
            file.write_all(bytemuck::cast_slice(&earlier)).at(self.folder)?;
            self.file = Some(file);
        }
        if let Some(file) = &mut self.file {
            return file.write_all(bytemuck::cast_slice(piece)).at(self.folder);
        }
        if self.len > self.values.capacity() {
            let more = self.len.saturating_mul(2).min(most) - self.values.len();
            self.values.try_reserve_exact(more).map_err(|_| {
                Error::Memory("no memory for the co-occurrences; set memory= to spill them".into())
            })?;
        }
        // In parallel, because first touching the pages costs more than the copy.
        self.values.par_extend(piece.par_iter().with_min_len(1 << 12).copied());
        Ok(())
    }

    pub fn finish(mut self) -> Result<Held<T>> {
        let Some(file) = self.file else {
            self.values.shrink_to_fit();
            return Ok(Box::new(self.values));
        };
        #[allow(unsafe_code)]
        // SAFETY: the file has no name, and its only handle closes here, so nothing can change it.
        let mapping = unsafe { Mmap::map(&file) }.at(self.folder)?;
        Ok(Box::new(Mapped(mapping)))
    }
}

struct Mapped(Mmap);

impl<T: Pod> AsRef<[T]> for Mapped {
    fn as_ref(&self) -> &[T] {
        bytemuck::cast_slice(&self.0)
    }
}

/// Runs `make` on the tasks in parallel, and gives the results to `take` in order. Tasks come with
/// the bytes that they may need, and those that run together need at most `working`.
pub fn in_waves<Task: Sync, Made: Send>(
    mut tasks: &[(Task, usize)],
    working: usize,
    make: impl Fn(&Task) -> Result<Made> + Sync,
    mut take: impl FnMut(Made) -> Result<()>,
) -> Result<()> {
    // Longer waves than this would balance no better, and only hold more memory.
    let longest = 8 * rayon::current_num_threads();
    while !tasks.is_empty() {
        let mut bytes = 0;
        let fitting = tasks.iter().take(longest).take_while(|(_, need)| {
            bytes += need;
            bytes <= working
        });
        let (wave, rest) = tasks.split_at(fitting.count().max(1));
        let made: Result<Vec<_>> =
            wave.par_iter().with_max_len(1).map(|(task, _)| make(task)).collect();
        made?.into_iter().try_for_each(&mut take)?;
        tasks = rest;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_allowance_does_not_change_the_values() {
        let values: Vec<u32> = (0..1000).collect();
        let folder = std::env::temp_dir();
        for allowance in [0, 1234, 4000, usize::MAX] {
            let mut spool = Spool::new(allowance, &folder);
            values.chunks(77).for_each(|piece| spool.append(piece).unwrap());
            assert_eq!(spool.file.is_some(), allowance < 4000);
            assert_eq!((*spool.finish().unwrap()).as_ref(), values);
        }
    }
}
