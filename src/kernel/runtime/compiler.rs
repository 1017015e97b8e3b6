//! The system's C and C++ compilers: from source to a loaded library.

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::os::unix::{fs::PermissionsExt, process::CommandExt};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, io};

use libloading::os::unix::{Library, RTLD_LOCAL, RTLD_NOW};

use super::cache::Cache;
use super::host;
use super::key::Key;
use crate::error::{Error, Result, bail, ensure};

/// A command that reads source from its input and makes a shared library.
pub(super) struct Compiler {
    program: PathBuf,
    arguments: Vec<OsString>,
    /// Stands for all that decides the code, apart from the source.
    identity: Key,
}

impl Compiler {
    /// The command in the environment's `variable`, or else `default`, with `flags` after it.
    /// `context` stands for what else the code depends on.
    pub fn find(
        variable: &str,
        default: &str,
        flags: impl IntoIterator<Item = impl AsRef<OsStr>>,
        context: &str,
    ) -> Result<Compiler> {
        let command = env::var(variable).unwrap_or_default();
        let words: Vec<&str> = match command.trim() {
            "" => vec![default],
            whole if find_program(whole).is_some() => vec![whole],
            several => several.split_whitespace().collect(),
        };
        let Some(program) = find_program(words[0]) else {
            bail!("the compiler `{}` was not found; install one, or set {variable}", words[0]);
        };
        let mut arguments: Vec<OsString> = words[1..].iter().map(Into::into).collect();
        arguments.extend(["-pipe", "-shared", "-fPIC"].map(Into::into));
        arguments.extend(flags.into_iter().map(|flag| flag.as_ref().to_owned()));

        let mut identity = Key::FORMAT.and(env::consts::ARCH).and(context);
        // The first word may be a wrapper, such as ccache.
        for program in words.iter().filter_map(|word| find_program(word)) {
            identity = identity.and(host::stamp(&program));
        }
        for argument in &arguments {
            identity = identity.and(argument.as_encoded_bytes());
        }
        Ok(Compiler { program, arguments, identity })
    }

    pub fn key(&self, source: &str) -> Key {
        self.identity.and(source)
    }

    /// Loads the library of `source`, from the cache if it is there.
    pub fn load(&self, source: &str) -> Result<Library> {
        let cache = Cache::of_user()?;
        let compile = || {
            cache.in_scratch(|folder| {
                self.compile(source, folder, &[]).or_else(|error| {
                    // gcc's vectorizer crashes on a few loops.
                    ensure!(error.message().contains("internal compiler error"), "{error}");
                    self.compile(source, folder, &["-fno-tree-vectorize"])
                })
            })
        };
        let code = cache.get(self.key(source), compile)?;
        // What is loaded is a copy, which no other process can cut short or remove.
        cache.in_scratch(|folder| {
            let path = folder.join("kernel.so");
            fs::write(&path, &code).map_err(unbuilt)?;
            // SAFETY: the code was built from `source`, as its checksum shows.
            unsafe { Library::open(Some(&path), RTLD_NOW | RTLD_LOCAL) }.map_err(|error| {
                let cause = error.to_string().replace(&format!("{}: ", path.display()), "");
                Error::new(format!("a kernel could not be loaded: {cause}"))
            })
        })
    }

    fn compile(&self, source: &str, folder: &Path, flags: &[&str]) -> Result<Vec<u8>> {
        let (input, output) = (folder.join("source"), folder.join("kernel.so"));
        fs::write(&input, source).map_err(unbuilt)?;
        let run = Command::new(&self.program)
            .args(&self.arguments)
            .args(flags)
            .arg("-o")
            .arg(&output)
            .env("TMPDIR", folder)
            .env("LC_ALL", "C")
            // A failure is remembered, so Ctrl-C must not cause one.
            .process_group(0)
            .stdin(File::open(&input).map_err(unbuilt)?)
            .output()
            .map_err(unbuilt)?;
        ensure!(
            run.status.success(),
            "{} failed: {}",
            self.program.display(),
            first_error(&String::from_utf8_lossy(&run.stderr)).unwrap_or(&run.status.to_string())
        );
        fs::read(&output).map_err(unbuilt)
    }
}

/// The line of a compiler's messages that best gives the cause.
pub(super) fn first_error(messages: &str) -> Option<&str> {
    let mut lines = messages.lines().map(str::trim).filter(|line| !line.is_empty());
    // `collect2` and clang report only that the linker failed, after the linker has said why.
    let is_summary = |line: &str| line.contains("ld returned") || line.contains("linker command");
    lines.clone().find(|line| line.contains("error") && !is_summary(line)).or(lines.next())
}

fn find_program(name: &str) -> Option<PathBuf> {
    let runs = |path: &PathBuf| {
        fs::metadata(path)
            .is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0)
    };
    if name.contains('/') {
        return Some(name.into()).filter(runs);
    }
    env::split_paths(&env::var_os("PATH")?).map(|folder| folder.join(name)).find(runs)
}

fn unbuilt(error: io::Error) -> Error {
    Error::new(format!("a kernel could not be built: {error}"))
}
