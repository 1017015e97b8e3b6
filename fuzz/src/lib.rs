//! What the fuzz targets do with a text. The integration tests include this file too.

use std::sync::LazyLock;

use restride::{Error, Options, Program, Rules, optimize};

/// It has a little of everything for a rule to match.
const PROGRAM: &str = r#"
    (input x float32 (n 6)) (input y float32 (4 6)) (input i int32 (3))
    (let a (pad (flip (get y "1:, ::-2") :axis 0) :width ((1 0) (0 3))))
    (let b (inc (set y "0" 1) "i" (get (roll a :shift 1 :axis 1) "i")))
    (let c (concatenate (+ (negative x) 0) (reshape (transpose (* b 2)) :shape (4 6))))
    (output (sum (matmul (get c "1:") (transpose a)) :axis 0) (cumsum (trunc (- x x)) :axis 1))"#;

/// Any text is refused at a place in it, or is a program that prints and reads back.
/// Returns whether it was a program.
pub fn read_program(text: &str) -> bool {
    let Ok(program) = Program::parse(text).map_err(|error| check_place(&error, text)) else {
        return false;
    };
    let printed = program.to_string();
    if let Err(error) = Program::parse(&printed) {
        panic!("{printed}does not read back: {error}");
    }
    true
}

/// Any text is refused at a place in it, or has rules with which the optimizer comes to an end.
/// Returns whether it was a rule file.
pub fn read_rules(text: &str) -> bool {
    static PARSED: LazyLock<Program> =
        LazyLock::new(|| Program::parse(PROGRAM).expect("it is valid"));
    let mut rules = Rules::default();
    let loaded = rules.load(text).map_err(|error| check_place(&error, text));
    // A false rule may well lead to an error, but never to a panic.
    loaded.map(|()| optimize(&PARSED, &Options::default().rules(rules).budget(1))).is_ok()
}

fn check_place(error: &Error, text: &str) {
    let span = error.span().unwrap_or_else(|| panic!("`{error}` has no position"));
    assert!(text.get(span.start as usize..span.end as usize).is_some(), "`{error}` is misplaced");
}
