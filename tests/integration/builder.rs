//! What built programs mean, by the reference interpreter. The expected values are NumPy's.

use restride::{Binary, Builder, DType, Dim, Index, Program, Scalar, Tensor, Type};

fn ints(shape: &[usize], elements: impl IntoIterator<Item = i64>) -> Tensor {
    Tensor::new(DType::Int32, shape, elements).unwrap()
}

fn iota(shape: &[usize]) -> Tensor {
    ints(shape, 0..shape.iter().product::<usize>() as i64)
}

fn int(value: i64) -> Tensor {
    Tensor::new(DType::Int64, &[], [value]).unwrap()
}

fn mask(shape: &[usize], bits: u32) -> Tensor {
    let count = shape.iter().product::<usize>();
    Tensor::new(DType::Bool, shape, (0..count).map(|k| bits >> k & 1 == 1)).unwrap()
}

fn parse(source: &str) -> Program {
    Program::parse(source).unwrap_or_else(|error| panic!("{source}: {error}"))
}

fn run(source: &str, arguments: &[Tensor]) -> Tensor {
    parse(source).interpret(arguments).unwrap_or_else(|error| panic!("{source}: {error}")).remove(0)
}

const CONSTANTS: &str = "(let x (reshape (arange :stop 12) :shape (2 2 3)))
    (let i (array :values (0 2))) (let j (array :values (1 0))) (let r (array :values (0 1 0)))
    (let z (zeros :shape (3) :dtype int32)) (let u (array :values (0 200) :dtype uint8))
    (let m (array :values (true false true)))";

fn value_of(expression: &str) -> Tensor {
    run(&format!("{CONSTANTS} (output {expression})"), &[])
}

/// Python's `range(n)[start:stop:step]`.
fn python_slice(n: i64, [start, stop, step]: [Option<i64>; 3]) -> Vec<i64> {
    let (n, step) = (i128::from(n), i128::from(step.unwrap_or(1)));
    let (low, high) = if step > 0 { (0, n) } else { (-1, n - 1) };
    let bound = |given: Option<i64>, absent| {
        given.map(i128::from).map_or(absent, |at| if at < 0 { at + n } else { at }.clamp(low, high))
    };
    let (first, end) = if step > 0 { (low, high) } else { (high, low) };
    let (first, end) = (bound(start, first), bound(stop, end));
    let positions = (0..).map(|k| first + k * step);
    positions.take_while(|at| (end - at) * step.signum() > 0).map(|at| at as i64).collect()
}

#[test]
fn slices_agree_with_python_whatever_is_symbolic() {
    let bounds = [None, Some(i64::MIN), Some(-4), Some(-1), Some(0), Some(2), Some(i64::MAX)];
    let steps = [None, Some(2), Some(-1), Some(-3), Some(i64::MAX), Some(i64::MIN)];
    let slices = bounds.iter().flat_map(|&a| bounds.iter().map(move |&b| (a, b)));
    for parts in slices.flat_map(|(a, b)| steps.map(|step| [a, b, step])) {
        let mut b = Builder::new();
        let x = b.input("x", Type::new(DType::Int32, [Dim::named("n")])).unwrap();
        let fixed = b.array(iota(&[5])).unwrap();
        let passed = ["a", "b", "c"].map(|name| b.int_input(name).unwrap());
        let slice = |[start, stop, step]: [Option<Dim>; 3]| [Index::Slice { start, stop, step }];
        let known = slice(parts.map(|part| part.map(Dim::from)));
        let symbolic = slice([0, 1, 2].map(|k| parts[k].map(|_| passed[k].clone())));
        let reads = [(x, &known), (x, &symbolic), (fixed, &known), (fixed, &symbolic)];
        let outputs = reads.map(|(x, subscript)| b.get(x, subscript).unwrap());
        let program = b.finish(&outputs).unwrap();
        for n in [0, 1, 2, 6] {
            let [a, b, c] = parts.map(|part| int(part.unwrap_or(1)));
            let found = program.interpret(&[iota(&[n as usize]), a, b, c]).unwrap();
            for (found, n) in found.iter().zip([n, n, 5, 5]) {
                let expected = python_slice(n, parts);
                assert_eq!(*found, ints(&[expected.len()], expected), "{parts:?} of {n}");
            }
        }
    }
}

#[test]
fn bounds_that_are_formulas_wrap_as_in_python() {
    for (offset, step) in (0..4).flat_map(|offset| [(offset, 1), (offset, -1)]) {
        let program = parse(&format!(
            r#"(input x int32 (n))
               (output (get x "n-{offset}::{step}") (get x ":n-{offset}:{step}"))"#
        ));
        for n in 0..5 {
            let (bound, step) = (Some(n - offset), Some(step));
            let expected = [[bound, None, step], [None, bound, step]].map(|s| python_slice(n, s));
            let expected = expected.map(|elements| ints(&[elements.len()], elements));
            assert_eq!(program.interpret(&[iota(&[n as usize])]).unwrap(), expected);
        }
    }
}

#[test]
fn subscripts_mean_what_numpys_do() {
    let cases: &[(&str, &[usize], &[i64])] = &[
        (r#"(get x "1, :, i")"#, &[2, 2], &[6, 9, 8, 11]),
        (r#"(get x ":, 1, i")"#, &[2, 2], &[3, 5, 9, 11]),
        (r#"(get x ":, 1, ..., i")"#, &[2, 2], &[3, 9, 5, 11]),
        (r#"(get x "j, :, i")"#, &[2, 2], &[6, 9, 2, 5]),
        (r#"(get x "0, j, None, i")"#, &[2, 1], &[3, 2]),
        (r#"(get x "-1, ::-1, m")"#, &[2, 2], &[9, 6, 11, 8]),
        (r#"(get z "true")"#, &[1, 3], &[0, 0, 0]),
        (r#"(get z "false")"#, &[0, 3], &[]),
        (r#"(set z "r" (array :values ((1 2 3))))"#, &[3], &[3, 2, 0]),
        (r#"(inc z "r" (array :values (1 2 3)))"#, &[3], &[4, 2, 0]),
        (r#"(inc_once z "r" (array :values (1 2 3)))"#, &[3], &[3, 2, 0]),
        (r#"(set z "1:" -2.7)"#, &[3], &[0, -2, -2]),
        (r#"(inc (+ z 1) "1:" -0.5)"#, &[3], &[1, 0, 0]),
        (r#"(inc (+ z 1) "r" (array :values (-2.5 0.5 0.75)))"#, &[3], &[0, 1, 1]),
        (
            r#"(get (set (* x 0) "1, :, i" (array :values ((1 2) (3 4)))) "1")"#,
            &[2, 3],
            &[1, 0, 3, 2, 0, 4],
        ),
        (
            "(take_along_axis (get x \"1\") (array :values ((2 -3))) :axis 1)",
            &[2, 2],
            &[8, 6, 11, 9],
        ),
        ("(matmul x r)", &[2, 2], &[1, 4, 7, 10]),
        ("(matmul j x)", &[2, 3], &[0, 1, 2, 6, 7, 8]),
        ("(arange :start 7 :stop 0 :step -3)", &[3], &[7, 4, 1]),
    ];
    for (expression, shape, elements) in cases {
        assert_eq!(value_of(expression), ints(shape, elements.to_vec()), "{expression}");
    }
}

/// With a constant mask the update is an ordinary scatter, which the cases above check.
#[test]
fn a_mask_passed_in_updates_as_a_constant_one_does() {
    let cases: &[(&str, &[usize], &str)] = &[
        ("m", &[2, 3], "7"),
        ("m", &[2], "(reshape (arange :stop 3) :shape (3 1))"),
        ("m", &[], "7"),
        (":, m", &[3, 2], "list"),
        ("1, ::-1, m", &[2], "(expand_dims list :axis 1)"),
        ("m, :, k", &[2], "(expand_dims list :axis 1)"),
        ("column, m", &[3, 2], "list"),
        ("m, column", &[2, 3], "5"),
        ("..., m, pair", &[3], "(array :values (10 20))"),
        ("m, None, 2, m", &[2], "(expand_dims list :axis 1)"),
    ];
    for (op, (subscript, shape, value)) in
        ["set", "inc", "inc_once"].iter().flat_map(|op| cases.iter().map(move |case| (op, case)))
    {
        let lengths: Vec<String> = shape.iter().map(usize::to_string).collect();
        let lengths = lengths.join(" ");
        let body = format!(
            r#"(let x (reshape (arange :stop 12) :shape (2 3 2))) (let k (array :values -1))
               (let column (array :values ((-1) (0) (1)))) (let pair (array :values (1 -1)))
               (output ({op} x "{subscript}" {value}))"#
        );
        let passed = parse(&format!("(input list int32 (n)) (input m bool ({lengths})) {body}"));
        let size: usize = shape.iter().product();
        for bits in [0u32, 1, 2, 3, 0b101, 0b110101].into_iter().filter(|bits| bits >> size == 0) {
            let count = bits.count_ones() as usize;
            if subscript.contains("pair") && count == 0 {
                continue;
            }
            let flags: Vec<String> = (0..size).map(|k| (bits >> k & 1 == 1).to_string()).collect();
            for length in [1, count] {
                let list = ints(&[length], (0..length as i64).map(|k| 100 + k));
                let constant = format!(
                    "(input list int32 ({length}))
                     (let m (reshape (array :values ({})) :shape ({lengths}))) {body}",
                    flags.join(" ")
                );
                let expected = run(&constant, std::slice::from_ref(&list));
                let found = passed.interpret(&[list, mask(shape, bits)]).unwrap();
                assert_eq!(found[0], expected, "{constant}");
            }
        }
    }
}

#[test]
fn lengths_that_may_be_one_broadcast_when_they_are() {
    let program = parse(r#"(input x int32 (n)) (output (+ (get x "::2") (get x "1::2")))"#);
    for (n, expected) in [(0, &[][..]), (1, &[]), (2, &[1]), (3, &[1, 3]), (4, &[1, 5])] {
        let found = program.interpret(&[iota(&[n])]).unwrap();
        assert_eq!(found[0], ints(&[expected.len()], expected.to_vec()));
    }
    let error = program.interpret(&[iota(&[5])]).unwrap_err();
    assert!(error.message().contains("do not broadcast"), "{error}");
}

#[test]
fn dtypes_are_mlxs_and_weak_numbers_never_wrap() {
    for (expression, dtype) in [
        ("(+ u 1)", DType::Uint8),
        ("(+ m 1)", DType::Int32),
        ("(* z 0.5)", DType::Float32),
        ("(/ u 300)", DType::Float32),
        ("(* (astype z :dtype bfloat16) 0.5)", DType::Bfloat16),
        ("(sum u)", DType::Uint32),
        ("(cumsum u)", DType::Uint8),
        ("(mean (astype z :dtype float16))", DType::Float16),
        ("(matmul m m)", DType::Bool),
        ("(trunc z)", DType::Int32),
    ] {
        assert_eq!(value_of(expression).dtype(), dtype, "{expression}");
    }
    assert_eq!(value_of("(< u 300)"), mask(&[2], 0b11));
    assert_eq!(value_of("(== -56 u)"), mask(&[2], 0));
    let compared = format!("(input k int) {CONSTANTS} (output (< u k))");
    assert_eq!(run(&compared, &[int(300)]), mask(&[2], 0b11));
    let added = parse(&format!("(input k int) {CONSTANTS} (output (+ u k))"));
    assert!(added.interpret(&[int(300)]).unwrap_err().message().contains("does not fit uint8"));
    let mean = value_of("(mean (full :shape (100) :value 1000 :dtype float16))");
    assert_eq!(mean.elements().next(), Some(Scalar::Float(1000.0)));
}

#[test]
fn what_is_wrong_in_every_call_is_refused() {
    for (expression, cause) in [
        (r#"(get z "3")"#, "index 3 is out of range for axis 0"),
        (r#"(get a "n")"#, "index n is out of range"),
        (r#"(get x "i")"#, "index 2 is out of range"),
        (r#"(get z "0, 0")"#, "too many indices"),
        (r#"(get z "::0")"#, "cannot be zero"),
        (r#"(get x "m")"#, "a mask of shape (3) does not match"),
        (r#"(get x "j, r")"#, "index arrays of shapes (2) and (3) do not broadcast"),
        (r#"(get a "flags")"#, "no fixed shape"),
        (r#"(set z ":" i)"#, "shape (2) does not broadcast to (3)"),
        (r#"(set z ":" nan)"#, "does not fit int32"),
        (r#"(inc z "a" 0.5)"#, "converts after each addition"),
        ("(+ u 300)", "300 does not fit uint8"),
        ("(+ a z)", "n and 3 may differ"),
        ("(- m m)", "not defined for bool"),
        ("(max (get z \":0\"))", "not to be empty"),
        ("(reshape x :shape (5 -1))", "cannot reshape"),
        ("(flip x :axis (0 -3))", "named twice"),
        ("(grad x x)", "needs a scalar"),
    ] {
        let source =
            format!("(input a int32 (n)) (let flags (> a 0)) {CONSTANTS} (output {expression})");
        let error = Program::parse(&source).expect_err(expression);
        assert!(error.message().contains(cause), "{expression}: {error}");
    }
}

#[test]
fn a_dimension_must_be_the_length_of_an_input_axis() {
    let mut b = Builder::new();
    let x = b.input("x", Type::new(DType::Float32, [4])).unwrap();
    let y = b.roll(x, &[Dim::named("stray")], None).unwrap();
    assert!(b.finish(&[y]).unwrap_err().message().contains("`stray`"));
    assert!(b.finish(&[x]).is_ok());
}

#[test]
fn a_value_of_another_builder_is_an_error() {
    let foreign = Builder::new().array(iota(&[2])).unwrap();
    let mut b = Builder::new();
    assert!(b.binary(Binary::Add, foreign, foreign).is_err());
    assert!(b.get(foreign, &[Index::ALL]).is_err());
    assert!(b.grad(foreign, foreign).is_err());
    assert!(b.finish(&[foreign]).is_err());
}

#[test]
fn an_op_that_fails_requires_nothing() {
    let mut b = Builder::new();
    let x = b.input("x", Type::new(DType::Int32, [Dim::named("n"), 2.into()])).unwrap();
    assert!(b.get(x, &[Index::Int(9.into()), Index::Int(2.into())]).is_err());
    assert!(b.finish(&[x]).unwrap().interpret(&[iota(&[1, 2])]).is_ok());
}

#[test]
fn an_integer_that_overflows_is_refused() {
    let mut b = Builder::new();
    let x = b.input("x", Type::new(DType::Int32, [Dim::named("n")])).unwrap();
    let k = b.int_input("k").unwrap();
    for shift in [Dim::from(i64::MAX) + 1, k * i64::MAX * 2, Dim::from(usize::MAX)] {
        assert!(b.roll(x, &[shift], None).unwrap_err().message().contains("overflows 64 bits"));
    }
}

#[test]
fn the_optimizer_keeps_shifts_whose_sum_overflows() {
    let shifted = "(roll (roll x :shift 9223372036854775807) :shift 9223372036854775807)";
    let program = parse(&format!("(input x int32 (n)) (output {shifted})"));
    let optimized = restride::optimize(&program, &Default::default()).unwrap();
    assert_eq!(run(&optimized.program().to_string(), &[iota(&[3])]), ints(&[3], [1, 2, 0]));
}

#[test]
fn an_int_input_is_no_named_dimension() {
    let mut b = Builder::new();
    let x = b.input("x", Type::new(DType::Int32, [5])).unwrap();
    b.int_input("k").unwrap();
    let picked = b.get(x, &[Index::Int(Dim::named("k"))]).unwrap();
    let error = b.finish(&[picked]).unwrap_err();
    assert_eq!(error.message(), "`k` is both a dimension and an `int` input");
}
