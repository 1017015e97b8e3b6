//! What the text looks like. tests/emitted runs it.

use super::*;
use crate::Builder;
use crate::back::plan::lower;
use crate::ir::{DType, Literal, Opaque, Program, Type};
use crate::mlx::{Device, Target, Version};

fn plan(program: &Program) -> Plan {
    lower(program, &Target::default().mlx(Version::NEWEST).device(Device::Cpu)).unwrap()
}

fn source(text: &str) -> String {
    python(&plan(&Program::parse(text).unwrap()))
}

#[test]
fn calls_are_spelled_as_a_person_would() {
    let cases = [
        (r#"(get x "1")"#, "x[1, ...]"),
        (r#"(get x "..., 1::2")"#, "x[..., 1::2]"),
        (r#"(get x "::-1, 2")"#, "x[::-1, 2]"),
        ("(sum x :axis 1)", "mx.sum(x, axis=1)"),
        ("(stack x (negative x) :axis 1)", "mx.stack([x, -x], axis=1)"),
        ("(* (- x (- x 1)) 2)", "(x - (x - 1.0)) * 2.0"),
        ("(== (< x 1) (> x 2))", "(x < 1.0) == (x > 2.0)"),
        ("(** x 2)", "mx.square(x)"),
        ("x", "x.__copy__()"),
    ];
    for (expression, wanted) in cases {
        let source = source(&format!("(input x float32 (2 3 4)) (output {expression})"));
        assert!(source.contains(&format!("return ({wanted},)")), "{source}");
    }
}

#[test]
fn only_the_helpers_in_use_are_written() {
    assert!(!source("(output (arange :stop 3))").contains("def _"));
    assert!(source("(input n int) (output (arange :stop n))").contains("def _integer"));
}

#[test]
fn each_step_knows_its_line() {
    let text = "(input x float32 (3)) (let y (exp (sin x))) (output (cos y))";
    let (source, lines) = python_with_lines(&plan(&Program::parse(text).unwrap()));
    let shown: Vec<&str> =
        lines.iter().map(|line| source.lines().nth(line - 1).unwrap().trim()).collect();
    let y = "y = mx.exp(mx.sin(x))";
    assert_eq!(shown, ["def traced(x):", y, y, "return (mx.cos(y),)"]);
}

#[test]
fn names_and_opaque_calls_stay_text() {
    let ty = Type::new(DType::Float32, [2]);
    let mut builder = Builder::new();
    let x = builder.input("lambda", ty.clone()).unwrap();
    let pair = builder.opaque(Opaque::host("a\"]\nb", vec![ty.clone(); 2]), &[x]).unwrap();
    let keywords = vec![("in".into(), Literal::Text("'\\".into()))];
    let call = Opaque::mlx("fast.if", vec![Literal::None], keywords, vec![ty]).unwrap();
    let result = builder.opaque(call, &pair).unwrap();
    builder.name(result[0], "mx");
    let source = python(&plan(&builder.finish(&result).unwrap()));
    let wanted = r#"
    results1 = HOST["a\"]\u000ab"](lambda_)
    t1 = results1[0]
    t2 = results1[1]
    mx_ = getattr(mx.fast, "if")(t1, t2, None, **{"in": "'\\"})
"#;
    assert!(source.contains(wanted), "{source}");
}
