//! This program reaches that form. A form is named by its ops, so that their order does not matter.

use restride::{DType, Device, Options, Program, Scalar, Target, Tensor, optimize};

/// What the programs below may use. They are large enough for memory traffic to outweigh launches.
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

#[track_caller]
fn reaches_with(options: Options, source: &str, expected: &str) {
    let inputs = if source.contains("(input") { "" } else { INPUTS };
    let program = Program::parse(&format!("{inputs} {source}")).unwrap();
    let optimized = optimize(&program, &options).unwrap();
    let text = optimized.program().to_string();
    let body =
        text.lines().filter(|line| !line.starts_with("(input") && !line.starts_with("(require"));
    let heads =
        body.flat_map(|line| line.split('(').skip(1)).filter_map(|rest| rest.split(' ').next());
    let is_op = |head: &&str| {
        head.len() > 2 && head.starts_with(char::is_alphabetic) && !["let", "output"].contains(head)
            || ["+", "-", "*", "/"].contains(head)
    };
    let mut found: Vec<&str> = heads.filter(is_op).filter(|head| *head != "reshape").collect();
    let mut expected: Vec<&str> = expected.split_whitespace().collect();
    found.sort_unstable();
    expected.sort_unstable();
    assert_eq!(found.join(" "), expected.join(" "), "\n{text}");
    assert_same_results(&program, optimized.program());
}

fn on(mlx: &str, device: Device) -> Options {
    Options::default().target(Target::default().mlx(mlx.parse().unwrap()).device(device))
}

macro_rules! forms {
    ($($name:ident: $source:expr => $expected:expr;)*) => {$(
        #[test]
        fn $name() {
            reaches_with(on("0.32.5", Device::Cpu), $source, $expected);
        }
    )*};
}

forms! {
    flips_cancel: r#"(output (flip (exp (get x "::-1, ::-1"))))"# => "exp";
    reversed_gradient: r#"(output (grad (sum (** (get x "::-1") 2)) x))"# => "*";
    reversed_update: r#"(output (inc y "::-1" (* 2 (get x "::-1"))))"# => "+ *";
    reversed_scan: r#"(output (flip (cumsum (flip x :axis 1) :axis 1) :axis 1))"# => "cumsum";
    sum_of_flip: "(output (sum (flip x)))" => "sum";
    slices_compose: r#"(output (get (get (get x "2:, ::2") "::3") "1:, 4:"))"# => "get";
    identities_go: r#"(output (pad (get (flip x :axis ()) ":, 0:") :width ((0 0) (0 0))))"# => "";
    slice_through_elementwise: r#"(output (get (exp (+ x y)) "3"))"# => "exp + get get";
    slice_through_a_diamond:
        r#"(let e (exp x)) (output (get (/ e (sum e :axis 1 :keepdims true)) "-1"))"# => "/ exp sum get";
    slice_through_matmul: r#"(output (get (tanh (matmul x w)) "-1"))"# => "tanh matmul get";
    slice_through_reshape_and_transpose:
        r#"(output (get (transpose (reshape (exp x) :shape (48 8 64)) :axes (1 0 2)) "2"))"# => "exp get transpose";
    slice_of_a_value_needed_whole: r#"(let e (exp x)) (output e (get e "3:"))"# => "exp get";
    slice_of_concatenate: r#"(output (get (concatenate x (exp y) :axis 0) "1:40"))"# => "get";
    slice_of_pad: r#"(output (get (pad x :width ((2 2) (1 1))) "2:-2, 1:-1"))"# => "";
    adjacent_slices_join:
        r#"(output (concatenate (get x ":5") (get x "5:9") (get x "9:") :axis 0))"# => "";
    split_gradient:
        r#"(output (grad (sum (* (get x ":, :256") (get x ":, 256:"))) x))"# => "concatenate get get";
    interleaved_writes:
        r#"(output (set (set x ":, 0::2" (get y ":, :256")) ":, 1::2" (get y ":, 256:")))"#
        => "concatenate get get";
    unrolled_loop:
        r#"(output (stack (tanh (* (get x "0") 1)) (tanh (* (get x "1") 2)) (tanh (* (get x "2") 3))))"#
        => "tanh * get array";
    unrolled_matmul:
        r#"(output (stack (matmul (get x "0") w) (matmul (get x "1") w) (matmul (get x "2") w)))"# => "matmul get";
    unrolled_loss:
        r#"(output (+ (+ (+ (sum (abs (get x "0"))) (* (sum (abs (get x "1"))) 2))
                         (* (sum (abs (get x "2"))) 3)) (* (sum (abs (get x "3"))) 4)))"#
        => "sum * sum abs get array";
    elementwise_of_concatenate:
        "(output (* (concatenate (exp x) (sin y) :axis 0) 2))" => "concatenate * * exp sin";
    gradient_of_take_along_axis:
        r#"(let e (exp (get x ":4"))) (let t (take_along_axis e (expand_dims i :axis 1) :axis 1))
           (output (+ (sin e) (grad (sum t) e)))"# => "inc sin exp get array";
    stencil_gradient:
        r#"(output (grad (sum (* (get y "2:") (- (+ (get x "2:") (get x ":-2")) (* 2 (get x "1:-1"))))) x))"#
        => "get pad get get get + - *";
    shifted_multiples_share_one_pad:
        r#"(input x float32 (64 4096))
           (let r (- (+ (- (get x ":, 3:") (* (get x ":, 2:-1") 0.5)) (* (get x ":, 1:-2") 0.25))
                     (* (get x ":, :-3") 0.125)))
           (output (grad (sum (* (square r) -0.5)) x))"#
        => "concatenate zeros get get get get get get get get + + - - - - * * * * * * * *";
    last_token_of_each_sequence:
        r#"(input h float32 (4 64 32)) (input w float32 (32 256)) (input b int32 (4)) (input t int32 (4))
           (output (get (* (matmul h w) 2) "b, t"))"# => "* matmul get";
    update_of_zeros_joins_a_sum: r#"(output (+ (exp x) (inc (zeros_like x) "3:5" (get y ":2"))))"# => "inc exp get";
    gradient_of_one_pick_in_each_of_any_rows:
        r#"(input x float32 (n 512)) (input i int32 (n)) (let rows (arange :stop n))
           (output (+ (sin x) (grad (sum (get x "rows, i")) x)))"# => "inc sin arange";
    embedding_step_sums_repeated_rows_in_a_compact_buffer:
        r#"(input w float32 (4096 256)) (input i int32 (8)) (input g float32 (8 256))
           (output (- w (* 0.5 (inc (zeros_like w) "i" g))))"#
        => "scatter_set zeros arange get inc zeros * negative inc";
    a_small_table_keeps_its_dense_gradient:
        r#"(output (- x (* 0.5 (inc (zeros_like x) "i" (get y ":4")))))"# => "- * inc zeros get";
    integer_counts_go_straight_into_their_table:
        r#"(input w int32 (48 512)) (input i int32 (8)) (input g int32 (8 512))
           (output (- w (* 3 (inc (zeros_like w) "i" g))))"# => "inc * negative";
    unrolled_loop_with_odd_ends:
        r#"(output (stack (get y "0") (exp (get x "1")) (exp (get x "2")) (exp (get x "3"))
                          (exp (get x "4")) (get y "5")))"# => "concatenate get exp get get";
    read_after_write: r#"(output (get (set x "2:9" (get y ":7")) "3:5"))"# => "get";
    read_past_a_write: r#"(output (get (set x "::2" 1) "1::2"))"# => "get";
    write_after_write: r#"(output (set (set x "2:4" (exp (get y ":2"))) "1:5" 0))"# => "set";
    write_that_covers: r#"(output (set (exp x) ":" y))"# => "";
    nested_update:
        r#"(let a (get x "1:-1")) (output (set x "1:-1" (set a ":, ::2" (+ (get a ":, ::2") 1))))"# => "inc";
    arange_index: r#"(let k (+ (* (arange :stop 20) 2) 1)) (output (get x "k"))"# => "get";
    constant_index: r#"(let t (array :values 3 :dtype int32)) (output (get x "t"))"# => "get";
    roll_as_gather:
        r#"(let k (% (+ (arange :stop 512) 500) 512)) (output (get x ":, k"))"# => "concatenate get get";
    row_write_as_where:
        r#"(output (where (expand_dims (== (arange :stop 48) 2) :axis 1) (get y "5") (cumsum x :axis 1)))"#
        => "set cumsum get";
    gather_through_matmul: r#"(output (get (matmul (exp x) w) "i"))"# => "matmul exp get";
    rolls_cancel: "(output (roll (exp (roll x :shift 3 :axis 1)) :shift -3 :axis 1))" => "exp";
    rolls_as_slices_cancel:
        r#"(let r (* (concatenate (get x "3:") (get x ":3") :axis 0) (get y "0")))
           (output (concatenate (get r "-3:") (get r ":-3") :axis 0))"# => "* get";
    constants_fold: "(output (* x (+ (ones_like x) (* (full :shape () :value 2 :dtype float32) 3))))" => "*";
    named_dimensions:
        r#"(input x float32 (n d)) (output (grad (sum (** (get x "::-1") 2)) x))"# => "*";
    nothing_to_gain: "(output (+ (* 2 x) (exp y)))" => "+ * exp";
}

#[test]
fn trunc_and_flip_are_native_only_where_the_target_has_them() {
    let source = "(output (trunc x) (flip y))";
    reaches_with(on("0.32.5", Device::Cpu), source, "trunc flip");
    reaches_with(on("0.31.2", Device::Cpu), "(output (trunc x))", "where floor ceil");
    let flipped =
        optimize(&Program::parse(&format!("{INPUTS} {source}")).unwrap(), &Options::default());
    let python = flipped.unwrap().python().unwrap();
    assert!(python.contains("::-1") && !python.contains("mx.flip") && !python.contains("mx.trunc"));
}

#[test]
fn a_flip_leaves_a_fused_kernel_that_cannot_read_it() {
    let program =
        Program::parse(&format!("{INPUTS} (output (+ (* 2 (flip x :axis 0)) 1))")).unwrap();
    let optimized = optimize(&program, &on("0.31.1", Device::Gpu)).unwrap();
    assert!(optimized.program().to_string().contains(r#"1.0) "::-1")"#), "{}", optimized.program());
}

#[test]
fn exact_keeps_the_sign_of_zero_and_the_order_of_sums() {
    let exact = || on("0.32.5", Device::Cpu).exact(true);
    reaches_with(exact(), "(output (+ x 0))", "+");
    reaches_with(exact(), "(output (sum (flip x)))", "sum flip");
    reaches_with(exact(), "(output (flip (exp (flip x))))", "exp");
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
