//! Machine code and verdicts on disk, shared between processes.
//!
//! An entry is a file named by its key, which holds a checksum and then the code. It appears by a
//! rename and is never changed, so no process needs a lock. Its time is that of its last use.

use std::env;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, PermissionsExt};
use std::path::{self, Path, PathBuf};
use std::sync::{LazyLock, Mutex, PoisonError};
use std::time::{Duration, SystemTime};

use etcetera::base_strategy::{BaseStrategy, choose_native_strategy};

use super::key::Key;
use crate::error::{Error, Result};

const DEFAULT_BOUND: u64 = 256 << 20;
/// How the names of files and folders that are still being written begin.
const TEMPORARY: &str = "restride-temporary-";
/// A temporary of this age was left by a process that was killed.
const ABANDONED: Duration = Duration::from_secs(3600);

pub(super) struct Cache {
    folder: Option<PathBuf>,
    /// The most bytes that the entries may take.
    bound: u64,
    /// The bytes that this process may store before it must sweep the folder.
    allowance: Mutex<u64>,
}

impl Cache {
    /// The cache that the environment named when it was first needed.
    pub fn of_user() -> Result<&'static Cache> {
        static CACHE: LazyLock<Result<Cache>> = LazyLock::new(Cache::from_environment);
        CACHE.as_ref().map_err(Clone::clone)
    }

    fn from_environment() -> Result<Cache> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        let root = match variable("RESTRIDE_CACHE_DIR") {
            Some(root) => path::absolute(root).ok(),
            None => choose_native_strategy().ok().map(|user| user.cache_dir().join("restride")),
        };
        let bound = match variable("RESTRIDE_CACHE_BYTES") {
            Some(text) => text.to_string_lossy().parse().map_err(|_| {
                Error::new(format!("RESTRIDE_CACHE_BYTES is {text:?}, and not a number of bytes"))
            })?,
            None => DEFAULT_BOUND,
        };
        Ok(Cache { folder: root.map(|root| root.join("kernels")), bound, allowance: Mutex::new(0) })
    }

    /// The code under `key`. If there is none, or it is damaged, `build` makes it.
    pub fn get(&self, key: Key, build: impl FnOnce() -> Result<Vec<u8>>) -> Result<Vec<u8>> {
        if let Some(code) = self.read(key) {
            return Ok(code);
        }
        let code = build()?;
        self.offer(key, &code);
        Ok(code)
    }

    /// Stores an entry, unless the disk refuses it.
    pub fn offer(&self, key: Key, entry: &[u8]) {
        if let Err(error) = self.store(key, entry) {
            log::debug!("an entry was not cached: {error}");
        }
    }

    /// Runs `work` in an empty, private folder, which is then removed.
    ///
    /// The folder lies in the cache, where a sweep finds it after a kill. That disk may be full or
    /// read-only, or forbid running code, so a failure is tried again in the system's folder.
    pub fn in_scratch<T>(&self, work: impl Fn(&Path) -> Result<T>) -> Result<T> {
        let under = |parent: &Path| {
            let scratch = tempfile::Builder::new()
                .prefix(TEMPORARY)
                .permissions(fs::Permissions::from_mode(0o700))
                .tempdir_in(parent)
                .map_err(|error| Error::new(format!("no folder can be written to: {error}")))?;
            work(scratch.path())
        };
        if let Ok(folder) = self.create_folder()
            && let Ok(result) = under(folder)
        {
            return Ok(result);
        }
        under(&env::temp_dir())
    }

    fn create_folder(&self) -> io::Result<&Path> {
        let folder = self.folder.as_ref().ok_or(io::Error::other("the user has no home"))?;
        DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
        Ok(folder)
    }

    pub fn read(&self, key: Key) -> Option<Vec<u8>> {
        let path = self.folder.as_ref()?.join(key.to_string());
        let entry = fs::read(&path).ok()?;
        let (checksum, code) = entry.split_first_chunk()?;
        if *checksum != key.and(code).0 {
            return None;
        }
        // An entry that cannot be marked as used is still good.
        let _ = File::open(&path).and_then(|file| file.set_modified(SystemTime::now()));
        Some(code.to_vec())
    }

    fn store(&self, key: Key, code: &[u8]) -> io::Result<()> {
        let folder = self.create_folder()?;
        let entry = [&key.and(code).0, code].concat();
        let mut file = tempfile::Builder::new().prefix(TEMPORARY).tempfile_in(folder)?;
        file.write_all(&entry)?;
        file.persist(folder.join(key.to_string()))?;

        let mut allowance = self.allowance.lock().unwrap_or_else(PoisonError::into_inner);
        *allowance = match allowance.checked_sub(entry.len() as u64) {
            Some(rest) => rest,
            None => {
                let room = self.bound / 8;
                sweep(folder, self.bound - room)?;
                room
            }
        };
        Ok(())
    }
}

/// Removes abandoned temporaries, and all entries but the latest used that fit in `bytes`.
///
/// Another process may be doing the same, so a file that has gone is no error.
fn sweep(folder: &Path, bytes: u64) -> io::Result<()> {
    let mut entries = Vec::new();
    for file in fs::read_dir(folder)?.flatten() {
        let Ok(metadata) = file.metadata() else { continue };
        let (name, path, used) = (file.file_name(), file.path(), metadata.modified()?);
        let name = name.as_encoded_bytes();
        if name.len() == 2 * size_of::<Key>() && name.iter().all(u8::is_ascii_hexdigit) {
            entries.push((used, metadata.len(), path));
        } else if name.starts_with(TEMPORARY.as_bytes())
            && used.elapsed().is_ok_and(|age| age > ABANDONED)
        {
            let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
        }
    }
    entries.sort_unstable();
    let mut total = 0;
    for (_, size, path) in entries.iter().rev() {
        total += size;
        if total > bytes {
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}
