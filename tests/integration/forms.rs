//! This program reaches that form. Each file in `forms/` has cases such as this:
//!
//! ```text
//! == what it shows --flag
//! the program
//! =>
//! what it becomes, less its inputs
//! ```
//!
//! `UPDATE_FORMS=1 cargo test forms` writes what the programs become now. Read the diff.

use std::{env, fs};

use restride::{DType, Device, Options, Program, Scalar, Target, Tensor, optimize};

/// What a program that declares no inputs may use. They are large enough for memory traffic to outweigh launches.
const INPUTS: &str =
    "(input x float32 (48 512)) (input y float32 (48 512)) (input w float32 (512 32))
                      (input i int32 (4))";

/// Runs both programs on small multiples of 1/4, for which a reordered sum is exact.
pub fn assert_same_results(written: &Program, optimized: &Program) {
    let mut rng = fastrand::Rng::with_seed(7);
    let mut argument = |(_, ty): (&str, Option<&restride::Type>)| {
        let ty = ty.unwrap();
        let shape: Vec<usize> =
            ty.shape().iter().map(|n| n.known().unwrap_or(6) as usize).collect();
        let scale = if ty.dtype() == DType::Float32 { 0.25 } else { 1.0 };
        let elements = (0..shape.iter().product()).map(|_| f64::from(rng.i8(-3..4)) * scale);
        Tensor::new(ty.dtype(), &shape, elements).unwrap()
    };
    let arguments: Vec<Tensor> = written.inputs().map(&mut argument).collect();
    let results = |program: &Program| {
        let unsigned_zero = |element| match element {
            Scalar::Float(value) => Scalar::Float(value + 0.0),
            other => other,
        };
        let outputs = program.interpret(&arguments).unwrap();
        let plain =
            |x: Tensor| Tensor::new(x.dtype(), x.shape(), x.elements().map(unsigned_zero)).unwrap();
        outputs.into_iter().map(plain).collect::<Vec<_>>()
    };
    assert!(results(written) == results(optimized), "{written}\nbecame\n{optimized}");
}

fn on(mlx: &str, device: Device) -> Options {
    Options::default().target(Target::default().mlx(mlx.parse().unwrap()).device(device))
}

fn options_in(title: &str) -> Options {
    let after = |flag: &str| title.split(' ').skip_while(|word| *word != flag).nth(1);
    on(after("--mlx").unwrap_or("0.32.5"), after("--device").unwrap_or("cpu").parse().unwrap())
        .exact(title.contains("--exact"))
        .kernels(title.contains("--kernels"))
        .assume_finite(title.contains("--assume-finite"))
}

/// The case with the form that it reaches, which must give the same results.
fn reached(case: &str) -> String {
    let (title, rest) = case.split_once('\n').unwrap();
    let (source, _) = rest.split_once("=>\n").unwrap();
    let inputs = if source.contains("(input") { "" } else { INPUTS };
    let program = Program::parse(&format!("{inputs} {source}")).expect(title);
    let optimized = optimize(&program, &options_in(title)).expect(title);
    if !source.contains("(opaque") {
        assert_same_results(&program, optimized.program());
    }
    let text = optimized.program().to_string();
    let is_body = |line: &&str| !line.starts_with("(input") && !line.starts_with("(require");
    format!(
        "== {title}\n{source}=>\n{}",
        text.split_inclusive('\n').filter(is_body).collect::<String>()
    )
}

#[test]
fn each_program_reaches_the_form_beside_it() {
    let mut changes = String::new();
    for file in fs::read_dir("tests/integration/forms").unwrap() {
        let path = file.unwrap().path();
        let text = format!("\n{}", fs::read_to_string(&path).unwrap());
        let stored = text.split("\n== ").skip(1);
        let found: Vec<String> = stored.clone().map(reached).collect();
        for (stored, found) in stored.zip(&found).filter(|(stored, found)| found[3..] != **stored) {
            changes +=
                &format!("\n{} has\n== {stored}but the optimizer gives\n{found}", path.display());
        }
        if env::var_os("UPDATE_FORMS").is_some() {
            fs::write(&path, found.join("\n")).unwrap();
        }
    }
    assert!(changes.is_empty() || env::var_os("UPDATE_FORMS").is_some(), "{changes}");
}

#[test]
fn the_default_target_has_neither_trunc_nor_flip() {
    let program = Program::parse(&format!("{INPUTS} (output (trunc x) (flip y))")).unwrap();
    let python = optimize(&program, &Options::default()).unwrap().python().unwrap();
    assert!(python.contains("::-1") && !python.contains("mx.flip") && !python.contains("mx.trunc"));
}

#[test]
fn the_embedding_example_has_no_dense_gradient_on_any_device() {
    let program = Program::parse(include_str!("../../examples/embedding_step.sexp")).unwrap();
    for options in [Options::default(), on("0.32.5", Device::Cpu), on("0.32.5", Device::Cuda)] {
        let optimized = optimize(&program, &options).unwrap();
        let text = optimized.program().to_string();
        assert_eq!(text.matches("(50257 768)").count(), 1, "{text}");
        assert!(!optimized.budget_spent());
    }
}

#[test]
fn the_same_program_gives_the_same_bytes() {
    let source = std::fs::read_to_string("examples/rope.sexp").unwrap();
    let emit = || crate::cli::run(crate::cli::restride().args(["opt", "-"]), &source).stdout;
    assert_eq!(emit(), emit());
}

#[test]
fn a_function_of_a_small_array_is_not_fused_into_its_broadcast() {
    let python = |source: &str| {
        let program = Program::parse(&format!("{INPUTS} (output {source})")).unwrap();
        optimize(&program, &on("0.32.5", Device::Cpu)).unwrap().python().unwrap()
    };
    assert!(python(r#"(* x (cos (get y ":1")))"#).contains("mx.contiguous(mx.cos("));
    assert!(!python(r#"(* x (abs (get y ":1")))"#).contains("mx.contiguous"));
    assert!(!python("(* x (cos y))").contains("mx.contiguous"));
}
