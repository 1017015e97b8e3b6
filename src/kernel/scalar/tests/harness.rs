//! Runs expressions over columns of values, as one program built by the system's C compiler.

use std::fmt::Write;
use std::fs;
use std::process::Command;

use half::{bf16, f16};

use crate::ir::{DType, Scalar, Tensor};
use crate::kernel::Dialect;
use crate::kernel::scalar::{load, prelude, storage_type, store, value_type};

/// Without inlining, it builds much sooner.
pub const SANITIZED: &str = "-O0 -Dalways_inline= -fsanitize=address,undefined,float-cast-overflow \
                             -fno-sanitize-recover=all";
pub const VECTORIZED: &str = "-O3 -fwrapv";
const ALWAYS: &str = "-std=c11 -march=native -ffp-contract=off -fno-math-errno -fno-trapping-math";

/// The names of a case's operands.
pub const OPERANDS: [&str; 3] = ["a", "b", "c"];

pub struct Case {
    pub expression: String,
    pub operands: Vec<Tensor>,
    pub expected: Tensor,
    /// How far a result may be from the expected one. At 0 the bits must be the same.
    pub ulps: f64,
    /// An absolute error below this is allowed too.
    pub slack: f64,
}

impl Case {
    /// Statements that compute element `i`, given a `void* const* buffers`.
    pub fn statements(&self) -> String {
        let element = |dtype, at| format!("(({}*)buffers[{at}])[i]", storage_type(dtype));
        let mut text = String::new();
        for (at, dtype) in self.operands.iter().map(Tensor::dtype).enumerate() {
            let (ty, value) = (value_type(dtype), load(dtype, &element(dtype, at)));
            writeln!(text, "{ty} {} = {value};", OPERANDS[at]).unwrap();
        }
        let dtype = self.expected.dtype();
        writeln!(text, "{} result = {};", value_type(dtype), self.expression).unwrap();
        text + &format!("{} = {};\n", element(dtype, self.operands.len()), store(dtype, "result"))
    }
}

const DRIVER: &str = "
#include <stdio.h>
#include <stdlib.h>
static void run(void (*loop)(void* const*, long), long count, int operands, const int* widths) {
  void* buffers[4] = {0};
  for (int at = 0; at <= operands; at++) buffers[at] = malloc(count * widths[at]);
  for (int at = 0; at < operands; at++) if (!fread(buffers[at], widths[at], count, stdin)) abort();
  loop(buffers, count);
  fwrite(buffers[operands], widths[operands], count, stdout);
  for (int at = 0; at <= operands; at++) free(buffers[at]);
}
";

fn source(cases: &[&Case]) -> String {
    let (mut loops, mut calls) = (String::new(), String::new());
    for (number, case) in cases.iter().enumerate() {
        let head = format!("void loop{number}(void* const* pointers, long count)");
        let copy = "void* const buffers[] = {pointers[0], pointers[1], pointers[2], pointers[3]};";
        let statements = case.statements();
        writeln!(loops, "{head} {{\n{copy}\nfor (long i = 0; i < count; i++) {{\n{statements}}}}}")
            .unwrap();
        let columns = case.operands.iter().chain([&case.expected]);
        let widths: String = columns.map(|column| format!("{},", column.dtype().bytes())).collect();
        let (count, operands) = (case.expected.shape()[0], case.operands.len());
        writeln!(calls, "run(loop{number}, {count}, {operands}, (int[]){{{widths}}});").unwrap();
    }
    format!("{}{loops}{DRIVER}int main(void) {{\n{calls}}}\n", prelude(Dialect::C, &loops))
}

/// The results of each case.
pub fn run(cases: &[&Case], flags: &str) -> Vec<Vec<Scalar>> {
    let folder = tempfile::tempdir().unwrap();
    let path = |name| folder.path().join(name);
    let mut input = Vec::new();
    for column in cases.iter().flat_map(|case| &case.operands) {
        for value in column.elements() {
            input.extend(&value.to_bits(column.dtype()).to_le_bytes()[..column.dtype().bytes()]);
        }
    }
    fs::write(path("input"), input).unwrap();
    fs::write(path("cases.c"), source(cases)).unwrap();
    let mut compiler = Command::new("cc");
    compiler.args(ALWAYS.split(' ').chain(flags.split(' '))).args(["cases.c", "-ocases", "-lm"]);
    output(compiler.current_dir(&folder));

    let mut program = Command::new(path("cases"));
    // The leak checker cannot run in every container.
    program.env("ASAN_OPTIONS", "detect_leaks=0").stdin(fs::File::open(path("input")).unwrap());
    let mut bytes = output(&mut program).into_iter();
    let mut next = |dtype: DType| {
        let bits = (0..dtype.bytes()).map(|at| u64::from(bytes.next().unwrap()) << (8 * at)).sum();
        decode(bits, dtype)
    };
    let results = |column: &Tensor| column.elements().map(|_| next(column.dtype())).collect();
    cases.iter().map(|case| &case.expected).map(results).collect()
}

fn output(command: &mut Command) -> Vec<u8> {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// The value that the low bits stand for in a buffer.
pub fn decode(bits: u64, dtype: DType) -> Scalar {
    match dtype {
        DType::Bool => Scalar::Bool(bits & 1 == 1),
        DType::Float16 => f16::from_bits(bits as u16).to_f64().into(),
        DType::Bfloat16 => bf16::from_bits(bits as u16).to_f64().into(),
        DType::Float32 => f32::from_bits(bits as u32).into(),
        DType::Complex64 => Scalar::from_word(bits.rotate_left(32), dtype),
        _ => Scalar::from_word(bits, dtype).cast(dtype),
    }
}
