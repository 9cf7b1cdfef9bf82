//! Bytes that stay in memory while they are few, and move to an anonymous temporary file.
//!
//! The file has no name, so nothing is left however the process ends. It is filled by `write`,
//! which reports a full disk as an error where a store to a mapping would raise SIGBUS.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use memmap2::Mmap;

use crate::error::{AtPath, Result};

const MOST_IN_MEMORY: u64 = 1 << 20;

pub struct Scratch {
    folder: PathBuf,
    len: u64,
    /// Held as `u64`, so that ids and sentence ends are aligned.
    memory: Mutex<Vec<u64>>,
    file: Option<File>,
}

impl Scratch {
    pub fn new(folder: &Path) -> Self {
        Self { folder: folder.to_owned(), len: 0, memory: Mutex::default(), file: None }
    }

    /// Makes room for `more` bytes, which any thread may then write, and says where they start.
    pub fn grow(&mut self, more: u64) -> Result<u64> {
        let start = self.len;
        self.len += more;
        let memory = self.memory.get_mut().expect("no writer panics");
        if self.len <= MOST_IN_MEMORY {
            memory.resize(self.len.div_ceil(8) as usize, 0);
        } else if self.file.is_none() {
            let held = std::mem::take(memory);
            self.file = Some(tempfile::tempfile_in(&self.folder).at(&self.folder)?);
            self.write(0, &bytemuck::cast_slice(&held)[..start as usize])?;
        }
        Ok(start)
    }

    pub fn write(&self, start: u64, bytes: &[u8]) -> Result<()> {
        let Some(file) = &self.file else {
            self.in_memory(start, bytes.len(), |held| held.copy_from_slice(bytes));
            return Ok(());
        };
        io::Write::write_all(&mut Position { file, at: start }, bytes).at(&self.folder)
    }

    pub fn read(&self, start: u64, bytes: &mut [u8]) -> Result<()> {
        let Some(file) = &self.file else {
            self.in_memory(start, bytes.len(), |held| bytes.copy_from_slice(held));
            return Ok(());
        };
        io::Read::read_exact(&mut Position { file, at: start }, bytes).at(&self.folder)
    }

    fn in_memory(&self, start: u64, length: usize, copy: impl FnOnce(&mut [u8])) {
        let mut memory = self.memory.lock().expect("no writer panics");
        copy(&mut bytemuck::cast_slice_mut(&mut memory)[start as usize..][..length]);
    }

    #[allow(unsafe_code)]
    pub fn seal(self) -> Result<Sealed> {
        let Some(file) = self.file else {
            let memory = self.memory.into_inner().expect("no writer panics");
            return Ok(Sealed::Memory(memory, self.len as usize));
        };
        // SAFETY: the file has no name and this is its only handle, so nothing can change it.
        Ok(Sealed::Mapped(unsafe { Mmap::map(&file) }.at(&self.folder)?))
    }
}

/// The finished contents of a [`Scratch`].
pub enum Sealed {
    Memory(Vec<u64>, usize),
    Mapped(Mmap),
}

impl Sealed {
    pub fn values<T: bytemuck::Pod>(&self) -> &[T] {
        bytemuck::cast_slice(match self {
            Self::Memory(memory, len) => &bytemuck::cast_slice::<_, u8>(memory)[..*len],
            Self::Mapped(mapping) => mapping,
        })
    }
}

/// One thread's own position in a shared file.
struct Position<'a> {
    file: &'a File,
    at: u64,
}

impl io::Write for Position<'_> {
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

impl io::Read for Position<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        #[cfg(unix)]
        let read = std::os::unix::fs::FileExt::read_at(self.file, bytes, self.at);
        #[cfg(windows)]
        let read = std::os::windows::fs::FileExt::seek_read(self.file, bytes, self.at);
        read.inspect(|&count| self.at += count as u64)
    }
}
