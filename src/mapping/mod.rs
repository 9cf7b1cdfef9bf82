//! Files that are mapped into memory, and keep their content whatever is then written to them.
//!
//! A plain mapping shows each later write to its file, and raises SIGBUS where the file has shrunk.
//! No check before a query could protect the arrays that a user holds, so the content itself must
//! stay. Each mapping is also copy-on-write, since some libraries write to a read-only array.
#![allow(unsafe_code)]

#[cfg(target_os = "linux")]
mod lease;
#[cfg(unix)]
mod shared_copy;

use std::fs::File;
use std::path::Path;

use memmap2::{MmapMut, MmapOptions};

use crate::error::{AtPath, Result};

pub struct Mapping {
    /// What keeps the content as it is. It comes first, and so ends before the pages are unmapped.
    _guard: Box<dyn Send + Sync>,
    pages: MmapMut,
}

impl AsRef<[u8]> for Mapping {
    fn as_ref(&self) -> &[u8] {
        &self.pages
    }
}

impl Mapping {
    /// `None` if the file is better read: it is small, or nothing can keep its content.
    #[cfg(unix)]
    pub fn open(path: &Path) -> Result<Option<Self>> {
        /// Reading less than this is as quick as finding a shared copy.
        const FEWEST_COPIED_BYTES: u64 = 8 << 20;

        let file = File::open(path).at(path)?;
        let facts = file.metadata().at(path)?;
        if !facts.is_file() || facts.len() == 0 {
            return Ok(None);
        }
        #[cfg(target_os = "linux")]
        if let Some(leased) = lease::map(&file) {
            return Ok(Some(leased));
        }
        if facts.len() < FEWEST_COPIED_BYTES {
            Ok(None)
        } else if facts.permissions().readonly() {
            Ok(Some(Self { pages: map(&file).at(path)?, _guard: Box::new(()) }))
        } else {
            Ok(shared_copy::map(path, &file).ok())
        }
    }

    /// `None` if another program is writing the file. While it is open, none can start.
    #[cfg(windows)]
    pub fn open(path: &Path) -> Result<Option<Self>> {
        use std::os::windows::fs::OpenOptionsExt;

        /// Sharing the right to delete lets a save move the old file out of the way.
        const SHARE_READ_AND_DELETE: u32 = 1 | 4;

        match File::options().read(true).share_mode(SHARE_READ_AND_DELETE).open(path) {
            Ok(file) if file.metadata().at(path)?.len() > 0 => {
                Ok(Some(Self { pages: map(&file).at(path)?, _guard: Box::new(file) }))
            }
            _ => Ok(None),
        }
    }
}

fn map(file: &File) -> std::io::Result<MmapMut> {
    // SAFETY: each caller sees to it that the file does not change under the mapping.
    // Few pages are ever written, so no swap is set aside: a file may be larger than memory.
    unsafe { MmapOptions::new().no_reserve_swap().map_copy(file) }
}
