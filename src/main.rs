//! The `restride` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    restride::cli::main(std::env::args_os()).into()
}
