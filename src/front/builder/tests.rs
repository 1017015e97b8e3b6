//! The form of what is built. Its meaning is tested in `tests/integration`.

use super::*;
use crate::ir::{Callee, DType, Program, Tensor};

fn parse(body: &str) -> Program {
    Program::parse(&format!("(input x float32 (n)) {body}")).unwrap()
}

fn ops(program: &Program) -> Vec<&'static str> {
    program.graph.values().skip(1).map(|value| program.graph[value].op.name()).collect()
}

fn length(expression: &str) -> Dim {
    let program = parse(&format!("(output {expression})"));
    assert_eq!(program.requirements, [], "{expression}");
    program.graph.ty(program.outputs[0]).shape[0].clone()
}

#[test]
fn equal_lengths_get_one_formula() {
    let slice = |subscript: &str| length(&format!(r#"(get x "{subscript}")"#));
    let n = Dim::named("n");
    for (a, b) in [("1:", ":-1"), (":n-1", ":-1"), ("-2:", ":2"), ("2:", ":-2"), ("::2", "::-2")] {
        assert_eq!(slice(a), slice(b), "{a} and {b}");
    }
    assert_eq!(slice("1::2"), n.floor_div(2));
    assert_eq!(slice(":n//2"), n.floor_div(2));
    assert_eq!(slice("::-1"), n);
    assert_eq!(slice(":9223372036854775807"), n);
    assert_eq!(length(r#"(+ x (get x ":1"))"#), n);
}

#[test]
fn nothing_needless_is_added() {
    for (expression, expected) in [
        (r#"(astype (get x "...") :dtype float32)"#, &[][..]),
        ("(* x 2)", &["full", "*"]),
        ("(+ (exp x) (exp x))", &["exp", "+"]),
        (r#"(inc x "::-1" x)"#, &["inc"]),
        ("(grad (sum (** x 2)) x)", &["full", "full", "reshape", "broadcast_to", "*", "*"]),
    ] {
        assert_eq!(ops(&parse(&format!("(output {expression})"))), expected, "{expression}");
    }
}

#[test]
fn the_results_of_an_opaque_call_share_one_pullback() {
    let mut b = Builder::new();
    let ty = Type::new(DType::Float32, [0; 0]);
    let [x, other] = ["x", "other"].map(|name| b.input(name, ty.clone()).unwrap());
    let results = b.opaque(Opaque::host("f", vec![ty; 3]), &[other, x]).unwrap();
    let y = b.binary(crate::ir::Binary::Add, results[0], results[1]).unwrap();
    let gradient = b.grad(y, x).unwrap();
    let program = b.finish(&[gradient]).unwrap();
    let node = &program.graph[program.outputs[0]];
    let Op::Opaque { call, .. } = &node.op else { panic!("{node:?}") };
    assert!(matches!(&call.callee, Callee::Pullback { wrt, .. } if wrt == &[1]));
    let seeds = node.operands[2..].iter().map(|&seed| match program.graph[seed].op {
        Op::Full { value, .. } => value.real(),
        _ => f64::NAN,
    });
    assert_eq!(seeds.collect::<Vec<_>>(), [1.0, 1.0, 0.0]);
}

#[test]
fn bounds_checks_catch_every_index_and_keep_the_run_in_range() {
    let x = Tensor::new(DType::Float32, &[3], [1, 2, 3]).unwrap();
    let call = |index: i64| [x.clone(), Tensor::new(DType::Int64, &[2], [0, index]).unwrap()];
    for expression in [
        r#"(get (get x "i") ":1")"#,
        r#"(set x "i" 0)"#,
        "(take_along_axis x i :axis 0)",
        r#"(grad (sum (get x "i")) x)"#,
        r#"(inc (stack x x) "all, i" 1)"#,
    ] {
        let program = parse(&format!(
            r#"(input i int64 (2)) (let all (>= (stack (sum x) (sum x)) 0))
               (output {expression})"#
        ));
        let mut checked = with_bounds_checks(&program).unwrap();
        for index in [-3, 2] {
            assert_eq!(checked.interpret(&call(index)), program.interpret(&call(index)));
        }
        for index in [3, -4, 1 << 32] {
            let error = checked.interpret(&call(index)).expect_err(expression);
            assert!(error.message().starts_with("line 2, column "), "{error}");
        }
        checked.assertions.clear();
        assert!(checked.interpret(&call(3)).is_ok(), "{expression}");
    }
}

#[test]
fn indices_known_to_be_in_range_are_not_checked_again() {
    let program = parse(
        r#"(let all (arange :stop n)) (let some (array :values (0 -2)))
           (output (get x "all") (get x "some"))"#,
    );
    assert_eq!(program.requirements.len(), 1);
    assert_eq!(with_bounds_checks(&program).unwrap().assertions, []);
}
