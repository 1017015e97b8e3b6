//! Runs a Python program on the user's MLX, in a process of its own.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::time::{Duration, Instant};
use std::{io, thread};

use crate::error::{Error, Result};

const DRIVER: &str = include_str!("driver.py");

/// How often a running process is looked at.
const POLL: Duration = Duration::from_millis(10);

/// An interpreter that should have MLX.
pub(crate) struct Python {
    pub path: PathBuf,
    pub timeout: Duration,
}

/// What a program did.
pub(super) struct Ran {
    /// Its answer, its exception, or how it ended without either.
    pub observed: String,
    /// The last line on standard error.
    pub last_words: String,
}

impl Python {
    /// `device` is `cpu`, `gpu` or `default`. Fails only if the process cannot be run.
    pub(super) fn run(&self, device: &str, program: &str) -> Result<Ran> {
        let folder = tempfile::tempdir()
            .map_err(|cause| Error::new(format!("cannot make a temporary folder: {cause}")))?;
        let (report, log) = (folder.path().join("report"), folder.path().join("log"));
        let run = || {
            let child = Command::new(&self.path)
                .args(["-c", DRIVER, device, program])
                .arg(&report)
                // MLX finds kernels on disk by name, so those of another run could change the answer.
                .env("TMPDIR", folder.path())
                .env("MLX_PTX_CACHE_DIR", folder.path())
                .env_remove("MLX_DISABLE_COMPILE")
                .env("OPENBLAS_NUM_THREADS", "1")
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .stderr(File::create(&log)?)
                .spawn()?;
            self.wait(child)
        };
        let status = run().map_err(|cause| {
            let path = self.path.display();
            Error::new(format!("cannot run {path}: {cause}; name an interpreter with `--python`"))
        })?;
        let observed = fs::read_to_string(report).unwrap_or_else(|_| match status {
            None => format!("gives no answer in {} s", self.timeout.as_secs()),
            Some(status) if is_alarm(status) => "hangs".into(),
            Some(status) => format!("dies with {status}"),
        });
        let log = fs::read(log).unwrap_or_default();
        let last_words = String::from_utf8_lossy(&log).lines().last().unwrap_or_default().into();
        Ok(Ran { observed, last_words })
    }

    /// Runs code that writes to this process's output, and gives whether it succeeded.
    pub(super) fn show(&self, code: &str, arguments: &[&str]) -> Result<bool> {
        // With `-P`, no file in the working directory hides a package.
        let status = Command::new(&self.path).args(["-P", "-c", code]).args(arguments).status();
        let path = self.path.display();
        Ok(status.map_err(|cause| Error::new(format!("cannot run {path}: {cause}")))?.success())
    }

    /// `None` if the child had to be killed.
    fn wait(&self, mut child: Child) -> io::Result<Option<ExitStatus>> {
        let start = Instant::now();
        while start.elapsed() < self.timeout {
            if let Some(status) = child.try_wait()? {
                return Ok(Some(status));
            }
            thread::sleep(POLL);
        }
        child.kill()?;
        child.wait().map(|_| None)
    }
}

/// Whether the driver's `expect_within` ended the process.
#[cfg(unix)]
fn is_alarm(status: ExitStatus) -> bool {
    const SIGALRM: i32 = 14;
    std::os::unix::process::ExitStatusExt::signal(&status) == Some(SIGALRM)
}

#[cfg(not(unix))]
fn is_alarm(_: ExitStatus) -> bool {
    false
}
