//! Writes each stage of one run to a folder, for tools and for bug reports.

mod serialize;

use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::{env, fs};

use super::{DEFAULT_BUDGET, Observer, Optimized, Options};
use crate::error::Result;
use crate::ir::Program;
use crate::kernel::Dialect;
use crate::mlx::Target;
use crate::search::egraph::Terms;

/// Names a folder for dumps where [`Options::dump`] does not.
const VARIABLE: &str = "RESTRIDE_DUMP";

/// The dump of one run. What cannot be written gets a warning, and the run goes on.
pub(super) struct Dump<'a> {
    folder: PathBuf,
    target: &'a Target,
    segments: usize,
}

impl<'a> Dump<'a> {
    /// If a dump is asked for, writes what it takes to repeat the run.
    pub fn start(program: &Program, options: &'a Options) -> Option<Dump<'a>> {
        let from_host = || env::var_os(VARIABLE).filter(|value| !value.is_empty());
        let parent = options.dump.clone().or_else(|| from_host().map(PathBuf::from))?;
        let folder = new_folder(&parent).inspect_err(|cause| warn(&parent, cause)).ok()?;
        log::info!("dumping to {}", folder.display());
        let dump = Dump { folder, target: &options.target, segments: 0 };

        let own = options.rules.users_text();
        if !own.is_empty() {
            dump.write("rules.sexp", &own);
        }
        let text = program.verbatim();
        let mut head = format!(
            "; Dumped by restride {}. To repeat the run, in this folder:\n; {}\n",
            env!("CARGO_PKG_VERSION"),
            command(options, !own.is_empty()),
        );
        if !Program::parse(&text).is_ok_and(|read| read.is_identical(program)) {
            head += "; This text does not read back op for op, so the code may differ in detail.\n";
        }
        dump.write("input.sexp", head + &text);
        Some(dump)
    }

    pub fn finish(self, result: &Result<Optimized>) {
        let written = result.as_ref().map_err(Clone::clone).and_then(|optimized| {
            self.write("extracted.sexp", optimized.program().to_string());
            for (number, kernel) in optimized.kernels().iter().enumerate() {
                let suffix = match kernel.dialect {
                    Dialect::C => "c",
                    Dialect::Cuda => "cu",
                    Dialect::Metal => "metal",
                };
                self.write(&format!("kernel-{number}.{suffix}"), kernel.listing());
            }
            if !optimized.kernels().is_empty() {
                self.write("schedule.json", optimized.json());
            }
            optimized.python()
        });
        match written {
            Ok(python) => self.write("emitted.py", python),
            Err(error) => self.write("error.txt", format!("{error}\n")),
        }
        // Not every program can be written in Rust.
        if let Ok(Ok(rust)) = result.as_ref().map(Optimized::rust) {
            self.write("emitted.rs", rust);
        }
    }

    fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        let path = self.folder.join(name);
        fs::write(&path, content).unwrap_or_else(|cause| warn(&path, &cause));
    }
}

impl Observer for Dump<'_> {
    fn saturated(&mut self, egraph: &Terms) {
        self.segments += 1;
        let suffix = if self.segments > 1 { format!("-{}", self.segments) } else { String::new() };
        let path = self.folder.join(format!("egraph{suffix}.json"));
        let serialized = serialize::egraph(egraph, self.target);
        let json = serde_json::to_vec(&serialized).map_err(io::Error::from);
        json.and_then(|json| fs::write(&path, json)).unwrap_or_else(|cause| warn(&path, &cause));
    }
}

/// A numbered folder in `parent` that no other call has, in this process or another.
fn new_folder(parent: &Path) -> io::Result<PathBuf> {
    fs::create_dir_all(parent)?;
    let numbers = fs::read_dir(parent)?
        .filter_map(|entry| entry.ok()?.file_name().to_str()?.parse::<u32>().ok());
    let mut number = u64::from(numbers.max().unwrap_or(0));
    loop {
        number += 1;
        let folder = parent.join(format!("{number:04}"));
        match fs::create_dir(&folder) {
            Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {}
            created => return created.map(|()| folder),
        }
    }
}

/// The command with these options. The dumped program has its bounds checks already.
fn command(options: &Options, has_rules: bool) -> String {
    let target = &options.target;
    let mut words = vec!["restride opt input.sexp".to_owned()];
    words.extend(target.only_version().map(|version| format!("--mlx {version}")));
    words.extend(target.only_device().map(|device| format!("--device {}", device.name())));
    words.extend(target.avoided().iter().map(|hazard| format!("--avoid {hazard}")));
    words.extend(options.exact.then(|| "--exact".into()));
    words.extend(options.assume_finite.then(|| "--assume-finite".into()));
    words.extend(options.kernels.then(|| "--kernels".into()));
    words
        .extend((options.budget != DEFAULT_BUDGET).then(|| format!("--budget {}", options.budget)));
    words.extend(has_rules.then(|| "--rules rules.sexp".into()));
    words.join(" ")
}

/// Goes past the log, which a host may not have set up.
fn warn(path: &Path, cause: &io::Error) {
    // With standard error closed there is nobody left to tell.
    let _ = writeln!(io::stderr(), "warning: restride cannot dump to {}: {cause}", path.display());
}
