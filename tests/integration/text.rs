//! The program format: what text means, what is refused and where, and what is printed.

use restride::{Builder, DType, Dim, Index, Literal, Opaque, Program, Scalar, Tensor, Type};

/// Every program here has these inputs. `n` is 6 and `k` is 2.
const INPUTS: &str =
    "(input x float32 (n)) (input m int32 (2 3)) (input i int32 (3)) (input k int)\n";

fn arguments() -> Vec<Tensor> {
    let tensor = |dtype, shape: &[usize], elements: &[i32]| {
        Tensor::new(dtype, shape, elements.iter().copied()).unwrap()
    };
    vec![
        tensor(DType::Float32, &[6], &[0, 1, 2, 3, 4, 5]),
        tensor(DType::Int32, &[2, 3], &[1, 2, 3, 4, 5, 6]),
        tensor(DType::Int32, &[3], &[0, 1, 0]),
        tensor(DType::Int32, &[], &[2]),
    ]
}

#[track_caller]
fn parse(text: &str) -> Program {
    Program::parse(text).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

/// Checks that printing is at a fixed point, and returns the program that was read back.
#[track_caller]
fn reread(program: &Program) -> Program {
    let printed = program.to_string();
    let again = parse(&printed);
    assert_eq!(again.to_string(), printed);
    again
}

fn show(tensor: &Tensor) -> String {
    let element = |element| match element {
        Scalar::Bool(value) => value.to_string(),
        Scalar::Int(value) => value.to_string(),
        Scalar::Float(value) => (value as f32).to_string(),
        Scalar::Complex(re, im) => format!("{re}{im:+}j"),
        other => other.to_string(),
    };
    let elements: Vec<String> = tensor.elements().map(element).collect();
    format!("{} {:?} {}", tensor.dtype(), tensor.shape(), elements.join(" ")).trim().into()
}

/// The rows of a table, each split at ` => `.
fn rows(table: &str) -> impl Iterator<Item = (&str, &str)> {
    let lines = table.lines().filter(|line| !line.is_empty() && !line.starts_with(';'));
    lines.map(|line| line.split_once(" => ").unwrap())
}

fn output(expression: &str) -> Program {
    parse(&format!("{INPUTS}(output {expression})"))
}

#[test]
fn an_input_length_may_be_a_minimum() {
    let text = "(input x float32 (n))\n(input y float32 ((min 1 n)))\n(output y)\n";
    assert_eq!(Program::parse(text).unwrap().to_string(), text);
}

#[test]
fn a_program_with_no_outputs_reads_back() {
    let program = Builder::new().finish(&[]).unwrap();
    assert_eq!(reread(&program).to_string(), "(output :none true)\n");
}

#[test]
fn a_scatter_at_one_position_gains_no_promise_in_print() {
    let program = output(r#"(scatter_set x (get x "0") (get i "1") :axis 0)"#);
    assert!(!reread(&program).to_string().contains(":unique"));
}

#[test]
fn a_row_wise_call_requires_the_rows_of_its_operand() {
    let mut b = Builder::new();
    let [from, to] = ["n", "m"].map(|rows| Type::new(DType::Float32, [Dim::named(rows), 3.into()]));
    let x = b.input("x", from).unwrap();
    b.input("y", to.clone()).unwrap();
    let results = b.opaque(Opaque::host("f", vec![to]).row_wise(1), &[x]).unwrap();
    let zeros = |rows| Tensor::new(DType::Float32, &[rows, 3], vec![0; rows * 3]).unwrap();
    let error = b.finish(&results).unwrap().interpret(&[zeros(1), zeros(2)]).unwrap_err();
    assert!(error.message().contains("`opaque` needs"), "{error}");
}

#[test]
fn expressions_have_their_values_before_and_after_printing() {
    for (expression, expected) in rows(include_str!("text/values.txt")) {
        let program = output(expression);
        for program in [&program, &reread(&program)] {
            let results = program.interpret(&arguments());
            let found = results.map_or_else(|error| error.message().into(), |all| show(&all[0]));
            assert_eq!(found, expected, "{expression}\n{program}");
        }
    }
}

#[test]
fn errors_have_a_place_and_a_cause() {
    for (marked, cause) in rows(include_str!("text/errors.txt")) {
        let column = marked.chars().position(|c| c == '▸').unwrap() as u32 + 1;
        let error =
            Program::parse(&format!("{INPUTS}{}", marked.replace('▸', ""))).expect_err(marked);
        let place = error.span().map(|span| (span.line, span.column));
        assert_eq!(place, Some((2, column)), "{marked}: {error}");
        assert!(error.message().contains(cause), "{marked}: {error}");
    }
}

#[test]
fn readable_programs_print_as_they_were_written() {
    let text = r#"(input lambda float32 (batch 8))
(input mx float16 (4 8))
(input fn int32 (3))
(input at int)
(let main (get lambda ":, 1:6:2"))
(let my-rows (inc mx "fn" 0.1))
(output (% (* main 2.0) main) (sum my-rows :axis 1) (get lambda "at:at+4") (get lambda ":batch//2") (get lambda "1:-1:2, ::-1"))
"#;
    assert_eq!(parse(text).to_string(), text);
}

#[test]
fn line_ends_marks_tabs_and_comments_change_nothing() {
    let text = include_str!("../../examples/rope.sexp");
    let variants = [
        text.replace('\n', "\r\n"),
        text.replace('\n', "\r"),
        format!("\u{feff}{text}"),
        text.replace(' ', "\t"),
        text.replace('\n', " ; größe ) \" 回転\n"),
        text.trim_end().into(),
    ];
    for variant in variants {
        assert_eq!(parse(&variant).to_string(), parse(text).to_string());
    }
    let error = Program::parse("\u{feff}; é\r\n\t(output é)").unwrap_err();
    assert_eq!(error.to_string(), "2:10: unknown name `é`");
}

#[test]
fn names_of_any_text_print_as_legal_ones() -> restride::Result<()> {
    let mut b = Builder::new();
    let (rows, columns) = (Dim::named("a b"), Dim::named("max"));
    let x = b.input("nan", Type::new(DType::Float32, [&columns, &rows]))?;
    let i = b.input("None", Type::new(DType::Int32, [1]))?;
    let k = b.int_input("k\")")?;
    let mut value = b.get(x, &[Index::Array(i), Index::Int(k)])?;
    for name in ["", "1", ":x", "same", "same", "t1", "%", "a\nb; (", "max", "1e5"] {
        value = b.binary(restride::Binary::Add, value, &rows)?;
        b.name(value, name);
    }
    let arguments = [
        Tensor::new(DType::Float32, &[2, 2], [1, 2, 3, 4])?,
        Tensor::new(DType::Int32, &[1], [1])?,
        Tensor::new(DType::Int32, &[], [-2])?,
    ];
    let results = reread(&b.finish(&[value])?).interpret(&arguments)?;
    assert_eq!(show(&results[0]), "float32 [1] 23");
    Ok(())
}

#[test]
fn opaque_calls_read_back() -> restride::Result<()> {
    let mut b = Builder::new();
    let ty = Type::new(DType::Float32, [Dim::named("n")]);
    let x = b.input("x", ty.clone())?;
    let tuple = vec![Literal::Dim(Dim::named("n") + 1), Literal::DType(DType::Int8), Literal::None];
    let keywords = vec![("eps".into(), Literal::Number(1e-5.into()))];
    let positional = vec![Literal::Tuple(tuple), Literal::Text("a \"%\"\\\n\0".into())];
    let call = Opaque::mlx("fast.rms_norm", positional, keywords, vec![ty.clone()])?;
    let normed = b.opaque(call, &[x])?;
    let pair = b.opaque(Opaque::host("two (parts)", vec![ty.clone(), ty]), &normed)?;
    let printed = reread(&b.finish(&pair)?).to_string();
    let expected = r#"(opaque x :mlx "fast.rms_norm" :args ((tuple (int (+ n 1)) (dtype int8) None) "a \"%\"\\\n\u{0}") :keywords (("eps" 1e-5)) :results ((float32 (n))))"#;
    assert!(printed.contains(expected) && printed.contains(":result 1"), "{printed}");

    let pullback = r#"(opaque x x :pullback (:mlx "erfinv" :results ((float32 (n)))) :wrt (0) :results ((float32 (n))))"#;
    let row_wise = r#"(opaque x :mlx "erfinv" :results ((float32 (n))) :row_axes 1)"#;
    for call in [pullback, row_wise] {
        assert!(reread(&output(call)).to_string().contains(call));
    }
    Ok(())
}

#[test]
fn requirements_and_assertions_read_back_and_are_checked() {
    let failure = |form: &str| {
        let program = reread(&parse(&format!("{INPUTS}{form} (output x)")));
        program.interpret(&arguments()).err().map(|error| error.message().to_owned())
    };
    assert_eq!(failure(r#"(require (or (> k 2) (== n 6)) "short" :index true)"#), None);
    assert_eq!(failure(r#"(require (< n k) "long")"#).unwrap(), "long (with k = 2, n = 6)");
    assert_eq!(failure(r#"(assert (< (max x) 6) "large")"#), None);
    assert_eq!(failure(r#"(assert (< (max x) 5) "large")"#).unwrap(), "large");
}

#[test]
fn arguments_must_fit_the_inputs() {
    let failure = |position: usize, wrong: Tensor| {
        let mut arguments = arguments();
        arguments[position] = wrong;
        output("x").interpret(&arguments).unwrap_err().to_string()
    };
    let one = |dtype, shape: &[usize]| Tensor::new(dtype, shape, [1]).unwrap();
    assert!(failure(0, one(DType::Int32, &[1])).contains("`x` must be float32 (n)"));
    assert!(failure(2, one(DType::Int32, &[1])).contains("`i` must be int32 (3)"));
    assert!(failure(3, one(DType::Float32, &[])).contains("`k` must be an integer"));
    assert!(output("x").interpret(&[]).unwrap_err().message().contains("has 4 inputs"));
}

#[test]
fn every_float_of_the_half_dtypes_reads_back() {
    for (dtype, decode) in [
        (DType::Float16, (|bits| half::f16::from_bits(bits).to_f32()) as fn(u16) -> f32),
        (DType::Bfloat16, |bits| half::bf16::from_bits(bits).to_f32()),
    ] {
        let all = Tensor::new(dtype, &[1 << 16], (0..=u16::MAX).map(decode)).unwrap();
        let mut b = Builder::new();
        let constant = b.array(all.clone()).unwrap();
        let again = parse(&b.finish(&[constant]).unwrap().to_string());
        assert!(again.interpret(&[]).unwrap() == [all]);
    }
}

/// Test threads have 2 MiB of stack, which is what these depths must fit in.
#[test]
fn deep_nesting_is_read_up_to_the_limit_and_refused_past_it() {
    let nest = |open: &str, core: &str, close: &str, depth| {
        format!("{}{core}{}", open.repeat(depth), close.repeat(depth))
    };
    let deep = [
        nest("(+ 1 ", "k", ")", 510),
        nest("(+ 1 ", "(astype k :dtype int32)", ")", 510),
        format!("(full :shape () :value {})", nest("(+ 1 ", "k", ")", 510)),
    ];
    for expression in deep {
        let results = reread(&output(&expression)).interpret(&arguments()).unwrap();
        assert_eq!(show(&results[0]), "int32 [] 512");
    }
    let too_deep = [
        nest("(exp ", "x", ")", 100_000),
        format!("(array :values {})", nest("(", "1", ")", 500)),
        format!("(get x \"{}\")", nest("(", "1", ")", 100_000)),
        format!("(get x \"{}\")", nest("[", "1", "]", 100_000)),
        format!("(get x \"{}\")", nest("-", "1", "", 100_000)),
        format!("(get x \"k{}\")", "//n".repeat(10_000)),
        format!("(get x \"k{}\")", "*(n+k+1)".repeat(10_000)),
    ];
    for expression in too_deep {
        let error = Program::parse(&format!("{INPUTS}(output {expression})")).unwrap_err();
        assert!(error.message().contains("limit"), "{error}");
    }
    let error = Program::parse(&nest("(", "", ")", 512)).unwrap_err();
    assert!(error.message().starts_with("expected"), "{error}");
}

#[test]
fn a_chain_of_100_000_ops_is_read_printed_and_run() {
    let mut text = String::from("(input v0 int32 ())\n");
    text.extend((0..100_000).map(|k| format!("(let v{} (+ v{k} 1))\n", k + 1)));
    text += "(output v100000)\n";
    let program = parse(&text);
    assert!(program.to_string() == text);
    let results = program.interpret(&[Tensor::new(DType::Int32, &[], [7]).unwrap()]).unwrap();
    assert_eq!(show(&results[0]), "int32 [] 100007");
}

#[test]
fn damaged_programs_never_panic() {
    const PIECES: [&str; 16] = [
        "(",
        ")",
        "\"",
        ":",
        ",",
        " ",
        "-",
        "0",
        "n",
        "k",
        "x",
        "[",
        "é",
        "()",
        "-1",
        "9223372036854775807",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    let (mut read, mut refused) = (0, 0);
    for (expression, _) in rows(include_str!("text/values.txt")) {
        for _ in 0..40 {
            let (mut damaged, at) = (expression.to_owned(), random.usize(..expression.len()));
            damaged.replace_range(at..at + random.usize(..2), PIECES[random.usize(..PIECES.len())]);
            match Program::parse(&format!("{INPUTS}(output {damaged})")) {
                Ok(program) => {
                    let [before, after] = [&program, &parse(&program.to_string())]
                        .map(|program| program.interpret(&arguments()).ok());
                    assert_eq!(before, after, "{damaged}");
                    read += 1;
                }
                Err(error) => {
                    assert!(error.span().is_some(), "{damaged}: {error}");
                    refused += 1;
                }
            }
        }
    }
    assert!(read > 100 && refused > 100);
}

/// One op on vectors, whose lengths soon become formulas that agree only in some calls.
fn random_step(random: &mut fastrand::Rng, a: &str, b: &str) -> String {
    let bounds = ["", "", "1", "-1", "2", "k", "-k", "n//2", "n-1"];
    let [start, stop] = [(); 2].map(|()| bounds[random.usize(..bounds.len())]);
    let slice = format!("\"{start}:{stop}:{}\"", ["", "", "2", "-1", "-2"][random.usize(..5)]);
    match random.usize(..10) {
        0..3 => format!("(get {a} {slice})"),
        3 => format!("(* {a} {b})"),
        4 => format!("(set {a} {slice} (get {b} {slice}))"),
        5 => format!("(inc {a} \"i\" (get {b} \"k\"))"),
        6 => format!("(concatenate {a} (pad {b} :width (1 k)))"),
        7 => format!("(where (> {a} 1) {b} n)"),
        8 => format!("(* {a} (matmul {a} (roll {b} :shift k)))"),
        _ => format!("(grad (sum (* {b} (get {a} {slice}))) {a})"),
    }
}

#[test]
fn random_symbolic_programs_mean_the_same_after_printing() {
    let mut agreed = 0;
    for seed in 0..80 {
        let mut random = fastrand::Rng::with_seed(seed);
        let mut text = format!("{INPUTS}(let v0 x)\n");
        for step in 0..3 {
            let (a, b) = (format!("v{step}"), format!("v{}", random.usize(..=step)));
            text += &format!("(let v{} {})\n", step + 1, random_step(&mut random, &a, &b));
        }
        let Ok(program) = Program::parse(&(text + "(output v3)")) else { continue };
        let again = reread(&program);
        for (n, k) in [(0, 0), (1, 0), (2, 1), (5, 2), (6, -2)] {
            let mut arguments = arguments();
            arguments[0] = Tensor::new(DType::Float32, &[n as usize], 0..n).unwrap();
            arguments[3] = Tensor::new(DType::Int32, &[], [k]).unwrap();
            let expected = program.interpret(&arguments).ok();
            assert_eq!(again.interpret(&arguments).ok(), expected, "{n} {k}\n{program}");
            agreed += usize::from(expected.is_some());
        }
    }
    assert!(agreed > 80);
}

#[test]
fn a_name_with_any_punctuation_reads_back() {
    for mark in (0..128).map(char::from) {
        let mut b = Builder::new();
        let x = b.input(&format!("x_{mark}0"), Type::new(DType::Float32, [2])).unwrap();
        let text = b.finish(&[x]).unwrap().to_string();
        assert_eq!(Program::parse(&text).unwrap().to_string(), text);
    }
}
