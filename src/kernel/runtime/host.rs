//! What tells one processor, program or library from another, found without starting a process.

use std::ffi::{CStr, OsStr, c_void};
use std::os::unix::{ffi::OsStrExt, fs::MetadataExt};
use std::path::{Path, PathBuf};
use std::{fs, mem};

/// Text that changes when the file is replaced.
pub(super) fn stamp(file: &Path) -> String {
    let metadata = fs::metadata(file).map(|m| (m.size(), m.mtime(), m.mtime_nsec()));
    format!("{:?} {:?}", fs::canonicalize(file).ok(), metadata.ok())
}

/// The file from which the code at `address` was loaded.
pub(super) fn library_of(address: *const c_void) -> Option<PathBuf> {
    // SAFETY: `dladdr` takes any address, and gives a name that the loader owns.
    unsafe {
        let mut info: libc::Dl_info = mem::zeroed();
        if libc::dladdr(address, &mut info) == 0 || info.dli_fname.is_null() {
            return None;
        }
        std::path::absolute(OsStr::from_bytes(CStr::from_ptr(info.dli_fname).to_bytes())).ok()
    }
}

/// The model of the processor and its instructions, if the system tells them.
#[cfg(not(target_os = "macos"))]
pub(super) fn processor() -> Option<String> {
    use std::io::{BufRead, BufReader};

    const FIELDS: [&str; 7] =
        ["vendor_id", "cpu family", "model", "flags", "CPU implementer", "CPU part", "Features"];
    let lines = BufReader::new(fs::File::open("/proc/cpuinfo").ok()?).lines();
    let first_core = lines.map_while(Result::ok).take_while(|line| !line.is_empty());
    first_core
        .filter(|line| FIELDS.iter().any(|field| line.starts_with(field)))
        .reduce(|text, line| text + &line)
}

/// The model of the processor, if the system tells it.
#[cfg(target_os = "macos")]
pub(super) fn processor() -> Option<String> {
    let (name, mut text) = (c"machdep.cpu.brand_string", [0u8; 256]);
    let mut length = text.len();
    // SAFETY: at most `length` bytes are written.
    let status = unsafe {
        let nothing = std::ptr::null_mut();
        libc::sysctlbyname(name.as_ptr(), text.as_mut_ptr().cast(), &mut length, nothing, 0)
    };
    (status == 0).then(|| String::from_utf8_lossy(&text[..length]).into_owned())
}
