//! Where there is no lease: a copy in the temporary folder, which all of a user's processes map.
//!
//! The copy is named after the file's inode and its last change. Each process holds a shared lock on it,
//! so one without a lock is not in use. APFS, Btrfs and XFS copy without writing the data.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use super::Mapping;

pub fn map(path: &Path, file: &File) -> io::Result<Mapping> {
    let folder = own_folder()?;
    let name = name_of(&file.metadata()?);
    let (copy, partial) = (folder.join(&name), folder.join("partial"));
    let turn = File::open(&folder)?;
    turn.lock()?;
    if !copy.exists() {
        sweep(&folder)?;
        let copied = fs::copy(path, &partial).and_then(|_| fs::metadata(path));
        if !copied.is_ok_and(|facts| name_of(&facts) == name) {
            fs::remove_file(&partial)?;
            return Err(io::Error::other("the file could not be copied as it was"));
        }
        fs::rename(&partial, &copy)?;
    }
    let held = File::open(&copy)?;
    held.lock_shared()?;
    // A mapping of `held` itself would keep the lock until after the sweep.
    let pages = super::map(&File::open(&copy)?)?;
    Ok(Mapping { _guard: Box::new((held, Sweeper(folder))), pages })
}

/// Unlike the time of the last write, that of the last change cannot be set back by `cp -p`.
fn name_of(facts: &fs::Metadata) -> String {
    let size = facts.len();
    format!("{}-{}-{size}-{}.{}", facts.dev(), facts.ino(), facts.ctime(), facts.ctime_nsec())
}

/// Another user must not be able to put a file there.
fn own_folder() -> io::Result<PathBuf> {
    // SAFETY: this call has no conditions.
    let user = unsafe { libc::geteuid() };
    let folder = std::env::temp_dir().join(format!("wordvec_rs-{user}"));
    DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
    let facts = fs::symlink_metadata(&folder)?;
    let is_private = facts.is_dir() && facts.uid() == user && facts.mode() & 0o077 == 0;
    if is_private { Ok(folder) } else { Err(ErrorKind::PermissionDenied.into()) }
}

/// Remove the copies that no process holds. The caller has locked the folder.
fn sweep(folder: &Path) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if File::open(&path)?.try_lock().is_ok() {
            fs::remove_file(path)?;
        }
    }
    Ok(())
}

struct Sweeper(PathBuf);

impl Drop for Sweeper {
    /// What this leaves, or what a killed process left, goes with a later sweep.
    fn drop(&mut self) {
        if let Ok(turn) = File::open(&self.0)
            && turn.try_lock().is_ok()
        {
            drop(sweep(&self.0));
        }
    }
}
