//! Calls of the Rust API as they were written for the release 55793c7. They may not be edited to
//! suit a later one.

use std::fmt::Debug;
use std::panic::{RefUnwindSafe, UnwindSafe};

use restride::{
    Binary, Builder, DType, Device, Dim, Error, Explanation, Index, Literal, Opaque, Operand,
    Optimized, Options, Program, Repeats, Result, Rules, Scalar, Span, Target, Tensor, Type, Unary,
    Update, Value, Version, explain, optimize,
};

fn floats(shape: &[usize], elements: impl IntoIterator<Item = i32>) -> Tensor {
    Tensor::new(DType::Float32, shape, elements).unwrap()
}

#[test]
fn a_built_program_gives_its_answers() -> Result<()> {
    let mut b = Builder::new();
    let x: Value = b.input("x", Type::new(DType::Float32, [Dim::named("n")]))?;
    let k: Dim = b.int_input("k")?;
    let tail = b.get(x, &[Index::Slice { start: Some(k.clone()), stop: None, step: None }])?;
    let squares = b.binary(Binary::Power, tail, 2)?;
    let loss = b.sum(squares, None, false)?;
    let gradient = b.grad(loss, x)?;
    b.name(gradient, "gradient");

    let ids = b.array(Tensor::new(DType::Int32, &[3], [0, 0, -1])?)?;
    let counted = b.inc(x, &[Index::Array(ids)], Operand::from(10))?;
    let first = b.update(Update::Set, x, &[Index::Int(0.into())], 7, Repeats::Never)?;
    let negated = b.unary(Unary::Negative, x)?;
    let is_large = b.binary(Binary::Greater, x, 2)?;
    let chosen = b.select(is_large, x, negated)?;
    let rolled = b.roll(chosen, &[k], None)?;
    let rows = b.stack(&[counted, first], 0)?;
    let columns = b.transpose(rows, None)?;
    let product = b.matmul(rows, columns)?;
    let flat = b.reshape(product, &[(-1).into()])?;
    let running = b.cumsum(flat, Some(0), true)?;
    assert_eq!(b.ty(running).shape(), [Dim::from(4)]);
    let program = b.finish(&[gradient, rolled, running])?;

    let arguments = [floats(&[3], [1, 2, 3]), Tensor::new(DType::Int64, &[], [1])?];
    let expected =
        [floats(&[3], [0, 4, 6]), floats(&[3], [3, -1, -2]), floats(&[4], [1056, 442, 252, 62])];
    let optimized = optimize(&program, &Options::default())?;
    for program in [&program, optimized.program(), &Program::parse(&program.to_string())?] {
        assert_eq!(program.interpret(&arguments)?, expected);
    }
    assert_eq!(expected[1].elements().next(), Some(Scalar::Float(3.0)));
    assert_eq!(program.inputs().map(|(name, _)| name).collect::<Vec<_>>(), ["x", "k"]);
    Ok(())
}

#[test]
fn every_option_and_every_output_is_there() -> Result<()> {
    let (mut rules, dumps) = (Rules::default(), tempfile::tempdir().unwrap());
    rules.load(include_str!("stored/rules.sexp"))?;
    let version: Version = "0.32.5".parse()?;
    let target = Target::default().mlx(version).device(Device::Gpu).avoid("get_huge_bound")?;
    let options = Options::default().target(target).exact(true).check_bounds(true);
    let options = options.rules(rules).budget(4).dump(dumps.path());

    let source = "(input x int32 (n)) (input y int32 (n)) (output (- (+ x y) y))";
    let program = Program::parse(source)?;
    let optimized: Optimized = optimize(&program, &options)?;
    assert!(optimized.program().to_string().ends_with("(output x)\n"));
    assert!(!optimized.budget_spent());
    assert!(optimized.python()?.contains("def main(x, y):") && optimized.rust()?.contains("fn "));
    assert!(optimized.dot().contains("digraph") && optimized.json().contains("\"ops\""));
    assert!(dumps.path().join("0001/input.sexp").is_file());

    let report: Explanation = explain(&program, &options)?.source("cancel.sexp", source);
    assert_eq!(report.optimized().python()?, optimized.python()?);
    assert!(
        [report.to_string(), report.json(), report.html()].iter().all(|x| x.contains("cancel"))
    );
    Ok(())
}

#[test]
fn an_opaque_call_is_passed_through() -> Result<()> {
    let (mut b, ty) = (Builder::new(), Type::new(DType::Float32, [2, 3]));
    let x = b.input("x", ty.clone())?;
    let softmax = Opaque::mlx("softmax", vec![Literal::None], vec![], vec![ty.clone()])?;
    let y = b.opaque(softmax, &[x])?;
    let z = b.opaque(Opaque::host("mine", vec![ty]).row_wise(1), &y)?;
    let python = optimize(&b.finish(&z)?, &Options::default())?.python()?;
    assert!(python.contains("mx.softmax(") && python.contains("HOST"), "{python}");
    Ok(())
}

#[test]
fn an_error_has_its_message_and_its_position() {
    let error: Error = Program::parse("(output y)").unwrap_err();
    let span: Span = error.span().unwrap();
    assert_eq!((error.message(), span.line, span.column), ("unknown name `y`", 1, 9));
    let _: Box<dyn std::error::Error + Send + Sync> = error.into();
}

#[test]
fn values_can_be_cloned_and_cross_threads() {
    fn check<T: Clone + Debug + Send + Sync + UnwindSafe + RefUnwindSafe>() {}
    check::<(Builder, Program, Options, Optimized, Explanation, Rules, Target)>();
    check::<(Dim, Type, Tensor, Index, Operand, Opaque, Error)>();
}
