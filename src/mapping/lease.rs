//! Linux's read leases: a program that opens the file for writing waits until we let go of it.
//!
//! The kernel tells us by a signal. The handler copies the pages to a file with no name, maps that
//! at the same address, and closes the lease. Readers on other threads see the same bytes all along.
//! All that the handler reaches is a system call, and nothing in it allocates.

use std::cell::UnsafeCell;
use std::ffi::OsStr;
use std::fs::{File, Metadata};
use std::io::{Read, Write};
use std::mem::{self, ManuallyDrop};
use std::os::fd::{AsRawFd, FromRawFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{env, ptr, slice, thread};

use libc::{c_int, c_void};

use super::Mapping;

/// Few programs use it, and unlike SIGIO it does no harm to a process without the handler.
const SIGNAL: c_int = libc::SIGURG;
const F_SETSIG: c_int = 10;
const MOST_LEASES: usize = 1024;
const LOST: &[u8] =
    b"wordvec_rs: a loaded file was overwritten before it could be copied; load it again\n";

static TEMP_DIR: OnceLock<PathBuf> = OnceLock::new();
static TABLE: Table = Table {
    is_locked: AtomicBool::new(false),
    leases: UnsafeCell::new([const { None }; MOST_LEASES]),
};

/// `None` unless we own the file, no one is writing it, and its file system grants leases.
pub fn map(file: &File) -> Option<Mapping> {
    listen().then_some(())?;
    // A signal that comes before the lease is in the table waits for the lock.
    TABLE
        .with(|leases| {
            let place = leases.iter().position(Option::is_none)?;
            let file = leased(file)?;
            let (facts, pages) = (file.metadata().ok()?, super::map(&reopened(&file)?).ok()?);
            let start = pages.as_ptr() as usize;
            leases[place] = Some(Lease {
                file: ManuallyDrop::new(file),
                inode: (facts.dev(), facts.ino()),
                revision: revision(&facts),
                start,
                length: pages.len(),
            });
            Some((Entry { place, start }, pages))
        })
        .map(|(entry, pages)| Mapping { _guard: Box::new(entry), pages })
}

struct Lease {
    /// Closing it ends the lease, once each forked child has closed it too.
    file: ManuallyDrop<File>,
    inode: (u64, u64),
    revision: (u64, i64, i64),
    start: usize,
    length: usize,
}

impl Lease {
    /// A daemon closes every descriptor, whose number may then belong to another file.
    fn is_open(&self) -> bool {
        self.file.metadata().is_ok_and(|facts| (facts.dev(), facts.ino()) == self.inode)
    }

    fn is_wanted(&self) -> bool {
        // SAFETY: this only asks about a descriptor.
        unsafe { libc::fcntl(self.file.as_raw_fd(), libc::F_GETLEASE) != libc::F_RDLCK }
    }

    /// The kernel lets a writer go on after 45 seconds, as when this process was suspended.
    fn is_intact(&self) -> bool {
        let mut text = [0; 512];
        let read = in_proc("fdinfo", &self.file).and_then(|mut info| info.read(&mut text).ok());
        text[..read.unwrap_or(0)].windows(5).any(|word| word == b"LEASE")
            || self.file.metadata().is_ok_and(|facts| revision(&facts) == self.revision)
    }

    /// Put a copy in the place of the file: on disk if there is room, and else in memory.
    fn detach(&self) {
        let on_disk = || {
            let mut options = File::options();
            options.read(true).write(true).mode(0o600).custom_flags(libc::O_TMPFILE);
            options.open(TEMP_DIR.get()?).ok()
        };
        // SAFETY: the name ends in a zero, and nothing else owns the new descriptor.
        let in_memory = || unsafe {
            let number =
                libc::syscall(libc::SYS_memfd_create, c"wordvec_rs".as_ptr(), libc::MFD_CLOEXEC);
            (number >= 0).then(|| File::from_raw_fd(number as c_int))
        };
        if !self.move_to(on_disk()) && !self.move_to(in_memory()) {
            // SAFETY: the pages are ours. A fault on reading them is better than another's numbers.
            unsafe {
                libc::mprotect(self.start as *mut c_void, self.length, libc::PROT_NONE);
                libc::write(libc::STDERR_FILENO, LOST.as_ptr().cast(), LOST.len());
            }
        }
    }

    fn move_to(&self, copy: Option<File>) -> bool {
        let Some(mut copy) = copy else { return false };
        // SAFETY: the pages stay mapped while the lease is in the table. Only the kernel reads
        // them here, and it reports a missing page as an error.
        let content = unsafe { slice::from_raw_parts(self.start as *const u8, self.length) };
        if copy.write_all(content).is_err() || !self.is_intact() {
            return false;
        }
        let (start, access) = (self.start as *mut c_void, libc::PROT_READ | libc::PROT_WRITE);
        let flags = libc::MAP_PRIVATE | libc::MAP_FIXED | libc::MAP_NORESERVE;
        // SAFETY: this replaces our own pages, in one step, by others with the same content.
        unsafe { libc::mmap(start, self.length, access, flags, copy.as_raw_fd(), 0) == start }
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if self.is_open() {
            // SAFETY: the file is not used again.
            unsafe { ManuallyDrop::drop(&mut self.file) }
        }
    }
}

/// Takes a mapping's lease out of the table, unless another has its place by now.
struct Entry {
    place: usize,
    start: usize,
}

impl Drop for Entry {
    fn drop(&mut self) {
        TABLE.with(|leases| drop(leases[self.place].take_if(|lease| lease.start == self.start)));
    }
}

struct Table {
    is_locked: AtomicBool,
    leases: UnsafeCell<[Option<Lease>; MOST_LEASES]>,
}

// SAFETY: the leases are reached only under the lock.
unsafe impl Sync for Table {}

impl Table {
    /// `work` may not allocate: the handler waits for it, and may have interrupted the allocator.
    fn with<T>(&self, work: impl FnOnce(&mut [Option<Lease>]) -> T) -> T {
        // SAFETY: the sets are plain data. With the signal blocked, the handler cannot run on this
        // thread while it has the lock, and the lock keeps every other thread out.
        unsafe {
            let (mut ours, mut before) = (mem::zeroed(), mem::zeroed());
            libc::sigemptyset(&mut ours);
            libc::sigaddset(&mut ours, SIGNAL);
            libc::pthread_sigmask(libc::SIG_BLOCK, &ours, &mut before);
            while self.is_locked.swap(true, Ordering::Acquire) {
                thread::sleep(Duration::from_millis(1));
            }
            let result = work(&mut *self.leases.get());
            self.is_locked.store(false, Ordering::Release);
            libc::pthread_sigmask(libc::SIG_SETMASK, &before, ptr::null_mut());
            result
        }
    }
}

/// Install the handler. False if the program has its own use for the signal.
fn listen() -> bool {
    let handler = on_signal as extern "C" fn(c_int) as usize;
    // SAFETY: the structure is plain data, and both handlers live as long as the process.
    unsafe {
        TEMP_DIR.get_or_init(|| {
            libc::pthread_atfork(None, None, Some(after_fork));
            env::temp_dir()
        });
        let mut action: libc::sigaction = mem::zeroed();
        libc::sigaction(SIGNAL, ptr::null(), &mut action);
        let is_free = [libc::SIG_DFL, handler].contains(&action.sa_sigaction);
        (action.sa_sigaction, action.sa_flags) = (handler, libc::SA_RESTART);
        is_free && libc::sigaction(SIGNAL, &action, ptr::null_mut()) == 0
    }
}

extern "C" fn on_signal(_: c_int) {
    // SAFETY: `errno` is this thread's own, and the interrupted code must find it unchanged.
    let errno = unsafe { *libc::__errno_location() };
    TABLE.with(|leases| {
        for place in leases {
            if let Some(lease) = place.take_if(|lease| lease.is_open() && lease.is_wanted()) {
                lease.detach();
            }
        }
    });
    // SAFETY: as above.
    unsafe { *libc::__errno_location() = errno };
}

/// An inherited lease signals only the parent, so a child takes one of its own.
extern "C" fn after_fork() {
    TABLE.is_locked.store(false, Ordering::Release); // no other thread came along
    TABLE.with(|leases| {
        for place in leases {
            let Some(mut lease) = place.take_if(|lease| lease.is_open()) else { continue };
            match leased(&lease.file).filter(|_| !lease.is_wanted()) {
                Some(own) => {
                    *lease.file = own;
                    *place = Some(lease);
                }
                None => lease.detach(),
            }
        }
    });
}

/// The same file with a lease. It is opened anew, since a mapping would keep the lease alive.
fn leased(file: &File) -> Option<File> {
    let file = reopened(file)?;
    let number = file.as_raw_fd();
    // SAFETY: these set properties of a descriptor that we own.
    let is_leased = unsafe {
        libc::fcntl(number, F_SETSIG, SIGNAL) == 0
            && libc::fcntl(number, libc::F_SETOWN, libc::getpid()) == 0
            && libc::fcntl(number, libc::F_SETLEASE, libc::F_RDLCK) == 0
    };
    is_leased.then_some(file)
}

/// What a write to a file changes: its size and its time.
fn revision(facts: &Metadata) -> (u64, i64, i64) {
    (facts.len(), facts.mtime(), facts.mtime_nsec())
}

fn reopened(file: &File) -> Option<File> {
    in_proc("fd", file)
}

fn in_proc(folder: &str, file: &File) -> Option<File> {
    let mut path = [0; 48];
    let mut rest = &mut path[..];
    write!(rest, "/proc/self/{folder}/{}", file.as_raw_fd()).ok()?;
    let unused = rest.len();
    // Opening a file whose lease is being broken must not wait.
    let path = OsStr::from_bytes(&path[..path.len() - unused]);
    File::options().read(true).custom_flags(libc::O_NONBLOCK).open(path).ok()
}
