//! Reading a text file that the user names.

use std::{fs::File, io, io::Read, path::Path};

use super::failure::{Failure, Outcome};
use crate::error::{Error, Result};
use crate::front::text::reader::{self, MAX_BYTES};
use crate::ir::Program;

/// A file's text, kept so that errors can quote it.
pub(super) struct Source {
    pub name: String,
    pub text: String,
}

impl Source {
    /// Reads the file, or standard input for `-`.
    pub fn read(path: &Path) -> Outcome<Source> {
        let (name, bytes) = if path == Path::new("-") {
            ("<stdin>".into(), read_bounded(io::stdin().lock()))
        } else {
            (path.display().to_string(), File::open(path).and_then(read_bounded))
        };
        let bytes = bytes.map_err(|cause| Failure::new(format!("cannot read {name}: {cause}")))?;
        match check_encoding(&bytes) {
            Ok(text) => Ok(Source { name, text: text.into() }),
            Err(error) => Err(Failure::in_file(&error, &name, &String::from_utf8_lossy(&bytes))),
        }
    }

    pub fn program(&self) -> Outcome<Program> {
        let program = Program::parse(&self.text).map_err(|error| self.blame(error))?;
        log::info!("read {}: {} ops", self.name, program.graph.len());
        Ok(program)
    }

    /// The failure for an error that this file caused.
    pub fn blame(&self, error: Error) -> Failure {
        Failure::in_file(&error, &self.name, &self.text)
    }
}

/// Stops just past the limit, so that an endless stream is refused too.
fn read_bounded(stream: impl Read) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    stream.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > MAX_BYTES {
        return Err(io::Error::other(format!("it is above the limit of {} MiB", MAX_BYTES >> 20)));
    }
    Ok(bytes)
}

fn check_encoding(bytes: &[u8]) -> Result<&str> {
    // Without a byte-order mark, a wide encoding shows as zero bytes beside ASCII.
    let wide = match bytes {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => Some("UTF-32"),
        [0xff, 0xfe, ..]
        | [0xfe, 0xff, ..]
        | [1..=127, 0, 1..=127, 0, ..]
        | [0, 1..=127, 0, 1..=127, ..] => Some("UTF-16"),
        _ => None,
    };
    if let Some(encoding) = wide {
        return Err(Error::new(format!("the file is {encoding}; save it as UTF-8")));
    }
    std::str::from_utf8(bytes).map_err(|invalid| {
        let (valid, rest) = bytes.split_at(invalid.valid_up_to());
        let message = format!("byte 0x{:02x} is not valid UTF-8; save the file as UTF-8", rest[0]);
        Error::new(message).at(reader::end_of(&String::from_utf8_lossy(valid)))
    })
}
