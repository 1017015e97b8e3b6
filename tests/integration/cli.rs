//! The command: its streams, its exit status, its messages and its output files.

use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::{fs, thread};

const PROGRAM: &str = "(input x float32 (6))\n(output (exp x))\n";

/// What one run of the command did.
pub struct Ran {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

/// The command, untouched by the logging settings of whoever runs the tests.
pub fn restride() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_restride"));
    command.env_remove("RUST_LOG");
    command
}

/// Runs the command with `input` on standard input.
pub fn run(command: &mut Command, input: impl AsRef<[u8]>) -> Ran {
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = piped.spawn().unwrap();
    let (mut stdin, input) = (child.stdin.take().unwrap(), input.as_ref());
    let output = thread::scope(|scope| {
        // The command may stop reading early.
        scope.spawn(move || stdin.write_all(input).ok());
        child.wait_with_output().unwrap()
    });
    Ran {
        status: output.status.code().expect("the command was killed"),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

fn to_sexp() -> Command {
    let mut command = restride();
    command.args(["opt", "-", "--emit", "sexp"]);
    command
}

fn write_to(path: &Path, input: &str) -> Ran {
    run(to_sexp().arg("-o").arg(path), input)
}

#[track_caller]
fn refusal(input: impl AsRef<[u8]>) -> String {
    let ran = run(&mut to_sexp(), input);
    assert_eq!((ran.status, ran.stdout.as_str()), (1, ""), "{}", ran.stderr);
    ran.stderr
}

#[test]
fn results_go_to_standard_output_and_nothing_else_does() {
    let ran = run(&mut to_sexp(), PROGRAM);
    assert_eq!((ran.status, ran.stdout.as_str(), ran.stderr.as_str()), (0, PROGRAM, ""));
}

#[test]
fn every_example_optimizes_to_a_program_that_reads_back() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples");
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let examples: Vec<_> = paths.filter(|path| path.extension() == Some("sexp".as_ref())).collect();
    assert!(examples.len() >= 5);
    for example in examples {
        let ran = run(restride().args(["opt", "--emit", "sexp"]).arg(&example), "");
        assert_eq!(ran.status, 0, "{}", ran.stderr);
        let again = restride::Program::parse(&ran.stdout).unwrap();
        assert_eq!(again.to_string(), ran.stdout, "{}", example.display());
    }
}

#[test]
fn wrong_usage_is_status_2() {
    let cases: [&[&str]; 7] = [
        &[],
        &["opt"],
        &["optimise", "-"],
        &["opt", "-", "--emit", "c"],
        &["opt", "-", "--device", "tpu"],
        &["opt", "-", "--mlx", "latest"],
        &["opt", "-", "--mlx", "0.30.0"],
    ];
    for args in cases {
        let ran = run(restride().args(args), PROGRAM);
        assert_eq!((ran.status, ran.stdout.as_str()), (2, ""), "{args:?}");
        assert!(!ran.stderr.is_empty());
    }
}

#[test]
fn the_version_is_the_crate_s() {
    let ran = run(restride().arg("--version"), "");
    assert_eq!((ran.status, ran.stdout), (0, format!("restride {}\n", env!("CARGO_PKG_VERSION"))));
}

#[test]
fn logging_is_asked_for_by_flag_or_variable() {
    for command in [to_sexp().arg("-v"), to_sexp().env("RUST_LOG", "info")] {
        let ran = run(command, PROGRAM);
        assert_eq!(ran.stdout, PROGRAM);
        assert!(ran.stderr.contains("read <stdin>"), "{}", ran.stderr);
    }
}

#[test]
fn an_error_shows_its_place_and_its_line() {
    let expected = r#"error: unknown name `m`
 --> <stdin>:2:19
  |
2 | (output (get x "1:m"))
  |                   ^
"#;
    assert_eq!(refusal("(input x float32 (n))\r\n(output (get x \"1:m\"))\r\n"), expected);
}

#[test]
fn a_message_stays_short_and_plain_whatever_the_line_holds() {
    let long = format!("(output {}oops{} \"\u{1b}[2J\")", "1 ".repeat(5000), "é".repeat(50_000));
    let message = refusal(long);
    assert!(message.contains("<stdin>:1:10009") && message.len() < 1000, "{message}");
    let message = refusal("(output \u{1b}[2J 1)");
    assert!(message.contains("U+001B") && !message.contains('\u{1b}'), "{message}");
    assert!(refusal("").contains("<stdin>:1:1"));
}

#[test]
fn other_encodings_are_named() {
    let wide = |text: &str| text.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<u8>>();
    assert!(refusal(wide(&format!("\u{feff}{PROGRAM}"))).contains("UTF-16"));
    assert!(refusal(wide(PROGRAM)).contains("UTF-16"));
    let message = refusal(b"(output 1)\n; caf\xe9\n");
    assert!(message.contains("<stdin>:2:6") && message.contains("not valid UTF-8"), "{message}");
}

#[test]
fn input_past_the_size_limit_is_refused() {
    assert!(refusal(vec![b' '; 40 << 20]).contains("limit of 32 MiB"));
}

#[test]
fn a_missing_file_is_named() {
    let ran = run(restride().args(["opt", "absent.sexp"]), "");
    assert_eq!(ran.status, 1);
    assert!(ran.stderr.contains("cannot read absent.sexp"));
}

#[test]
fn a_closed_pipe_is_not_an_error() {
    let mut command = to_sexp();
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = piped.spawn().unwrap();
    drop(child.stdout.take());
    child.stdin.take().unwrap().write_all(PROGRAM.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn a_failure_leaves_the_output_as_it_was() {
    let folder = tempfile::tempdir().unwrap();
    let (old, new) = (folder.path().join("old"), folder.path().join("new"));
    fs::write(&old, "kept").unwrap();
    assert_eq!(write_to(&old, "(output y)").status, 1);
    assert_eq!(write_to(&new, "(output y)").status, 1);
    assert_eq!(write_to(&new.join("below"), PROGRAM).status, 1);
    assert_eq!(write_to(folder.path(), PROGRAM).status, 1);
    assert_eq!(fs::read_to_string(&old).unwrap(), "kept");

    assert_eq!(write_to(&old, PROGRAM).status, 0);
    assert_eq!(fs::read_to_string(&old).unwrap(), PROGRAM);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn code_does_not_replace_its_own_program() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.sexp");
    fs::write(&path, PROGRAM).unwrap();
    assert_eq!(run(restride().arg("opt").arg(&path).arg("-o").arg(&path), "").status, 1);
    assert_eq!(fs::read_to_string(&path).unwrap(), PROGRAM);
}

#[test]
fn no_output_replaces_a_rule_file() {
    const RULE: &str = "(rule a (- ?x 0) => ?x)";
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("rules.sexp");
    fs::write(&path, RULE).unwrap();
    let commands: [&[&str]; 3] =
        [&["opt", "-o"], &["opt", "--emit", "sexp", "-o"], &["explain", "--html"]];
    for words in commands {
        let ran = run(restride().args(words).arg(&path).args(["-", "--rules"]).arg(&path), PROGRAM);
        assert!(ran.status == 1 && ran.stderr.contains("would replace"), "{}", ran.stderr);
        assert_eq!(fs::read_to_string(&path).unwrap(), RULE);
    }
}

#[cfg(unix)]
#[test]
fn links_and_permissions_are_kept() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = tempfile::tempdir().unwrap();
    let [link, real, ordinary] = ["link", "real", "ordinary"].map(|name| folder.path().join(name));
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    symlink("real", &link).unwrap();
    fs::write(&ordinary, "").unwrap();
    assert_eq!(write_to(&link, "(output 1)").status, 0);
    assert_eq!(mode(&real), mode(&ordinary));

    fs::set_permissions(&real, fs::Permissions::from_mode(0o750)).unwrap();
    assert_eq!(write_to(&link, PROGRAM).status, 0);
    assert!(link.is_symlink());
    assert_eq!((mode(&real), fs::read_to_string(&real).unwrap()), (0o750, PROGRAM.into()));
}

#[cfg(unix)]
#[test]
fn streams_and_devices_are_written_not_replaced() {
    for name in ["-", "/dev/stdout", "/dev/fd/1"] {
        assert_eq!(write_to(Path::new(name), PROGRAM).stdout, PROGRAM, "{name}");
    }
    assert_eq!(write_to(Path::new("/dev/stderr"), PROGRAM).stderr, PROGRAM);
}
