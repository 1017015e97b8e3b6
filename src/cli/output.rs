//! Writing results, to standard output or to a file that is never left half written.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use super::failure::{Failure, Outcome};

/// What `--format` takes.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Format {
    Text,
    Json,
}

/// Writes to `path`, or to standard output if it is absent or `-`.
pub(super) fn write(path: Option<&Path>, content: impl AsRef<[u8]>) -> Outcome {
    match path.filter(|path| !["-", "/dev/stdout"].map(Path::new).contains(path)) {
        Some(path) => finish(write_file(path, content.as_ref()), &path.display().to_string()),
        None => print(content),
    }
}

/// Writes to standard output. Unlike `print!`, it does not panic.
pub(super) fn print(content: impl AsRef<[u8]>) -> Outcome {
    let mut stdout = io::stdout().lock();
    finish(stdout.write_all(content.as_ref()).and_then(|()| stdout.flush()), "to standard output")
}

/// Fails if `output`, which `flag` named for `what`, is one of the files that the command reads.
pub(super) fn refuse_to_replace<'a>(
    inputs: impl IntoIterator<Item = &'a PathBuf>,
    output: Option<&Path>,
    what: &str,
    flag: &str,
) -> Outcome {
    let real = |path: &Path| path.canonicalize().ok().filter(|path| path.is_file());
    let Some(output) = output.and_then(real) else { return Ok(()) };
    if let Some(input) = inputs.into_iter().find(|input| real(input).as_ref() == Some(&output)) {
        let name = input.display();
        return Err(Failure::new(format!(
            "{what} would replace {name}; give `{flag}` another file"
        )));
    }
    Ok(())
}

fn finish(written: io::Result<()>, what: &str) -> Outcome {
    match written {
        // A reader such as `head` has seen all that it wants.
        Err(cause) if cause.kind() == ErrorKind::BrokenPipe => Ok(()),
        Err(cause) => Err(Failure::new(format!("cannot write {what}: {cause}"))),
        Ok(()) => Ok(()),
    }
}

fn write_file(path: &Path, content: &[u8]) -> io::Result<()> {
    // Opening it asks for the right to write, which replacing it would not.
    let mut existing = match File::options().append(true).open(path) {
        Err(cause) if cause.kind() == ErrorKind::NotFound => {
            return replace(&follow_links(path), content, None);
        }
        opened => opened?,
    };
    let (metadata, target) = (existing.metadata()?, follow_links(path));
    if metadata.is_file() && !is_descriptor(&target) {
        drop(existing);
        replace(&target, content, Some(metadata.permissions()))
    } else {
        existing.write_all(content)
    }
}

/// Whether the path names a stream that is already open, such as a shell's redirection.
fn is_descriptor(path: &Path) -> bool {
    path.starts_with("/dev/fd") || path.starts_with("/proc")
}

/// Where the path's symbolic links lead, whether or not a file is there yet.
fn follow_links(path: &Path) -> PathBuf {
    const MAX_LINKS: usize = 64;
    let next = |link: &PathBuf| {
        let target = fs::read_link(link).ok().filter(|_| !is_descriptor(link))?;
        Some(link.parent()?.join(target))
    };
    std::iter::successors(Some(path.into()), next).take(MAX_LINKS).last().unwrap_or_default()
}

fn replace(path: &Path, content: &[u8], permissions: Option<fs::Permissions>) -> io::Result<()> {
    let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    // `create_new` gives the permissions of any new file, where `tempfile` would make it private.
    let mut draft = tempfile::Builder::new()
        .prefix(".restride")
        .make_in(folder, |draft| File::create_new(draft))?;
    if let Some(permissions) = permissions {
        draft.as_file().set_permissions(permissions)?;
    }
    draft.as_file_mut().write_all(content)?;
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(())
}
