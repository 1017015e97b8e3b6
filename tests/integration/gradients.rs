//! Gradients, against finite differences and against known answers where there is no derivative.

use restride::{Binary, Builder, DType, Program, Scalar, Tensor, Type};

fn doubles(elements: &[f64]) -> Tensor {
    Tensor::new(DType::Float64, &[elements.len()], elements.iter().copied()).unwrap()
}

/// The first output of a program with one input, `x`, which is a vector of any length.
fn function(body: &str) -> impl Fn(&[f64]) -> Vec<f64> + use<> {
    let source = format!("(input x float64 (n)) {body}");
    let program = Program::parse(&source).unwrap_or_else(|error| panic!("{source}: {error}"));
    move |x| {
        let outputs = program.interpret(&[doubles(x)]).unwrap_or_else(|e| panic!("{source}: {e}"));
        let real = |element| match element {
            Scalar::Float(value) => value,
            other => panic!("{other:?} is not real"),
        };
        outputs[0].elements().map(real).collect()
    }
}

/// Checks the gradient of a loss on the expression, and the gradient of a loss on that gradient.
fn check(expression: &str, x: &[f64]) {
    let loss = |of: &str| format!("(sum (sin (cumsum (* 0.25 {of}))))");
    let lets = format!(
        "(let i (- (% (* 2 (arange :stop n)) 6) 4)) (let big (> x 0.75)) (let s (reshape x :shape (-1 1)))
         (let first {}) (let second {})",
        loss(expression),
        loss("(grad first x)")
    );
    for y in ["first", "second"] {
        let value = function(&format!("{lets} (output {y})"));
        let gradient = function(&format!("{lets} (output (grad {y} x))"))(x);
        assert_eq!(gradient.len(), x.len());
        for (k, found) in gradient.into_iter().enumerate() {
            let at = |step| {
                let mut x = x.to_vec();
                x[k] += step;
                value(&x)[0]
            };
            let expected = (at(1e-6) - at(-1e-6)) / 2e-6;
            let is_close = (found - expected).abs() <= 1e-6 * (1.0 + expected.abs());
            assert!(is_close, "{y} of {expression} at {k}: {found}, not {expected}");
        }
    }
}

const POINT: [f64; 4] = [0.3, 1.1, 0.7, 1.6];

#[test]
fn elementwise_ops_match_finite_differences() {
    let unary = "negative abs sign square floor ceil trunc exp expm1 log log1p sqrt rsqrt \
                 sin cos sinh cosh tanh sigmoid erf";
    for op in unary.split(' ') {
        check(&format!("({op} x)"), &POINT);
    }
    for op in "+ - * / // % ** maximum minimum".split(' ') {
        check(&format!("({op} x (flip x))"), &POINT);
    }
    for other in ["(** x 2)", "(** x -1.5)", "(** 2 x)", "(abs (- x 1))", "(where big x (exp x))"] {
        check(other, &POINT);
    }
}

#[test]
fn array_ops_match_finite_differences() {
    for expression in [
        r#"(get x "::-2")"#,
        r#"(get s "i, 0")"#,
        r#"(set x "1:3" (get x "::2"))"#,
        r#"(inc x "::-1" (* x x))"#,
        r#"(set x "i" (* x x))"#,
        r#"(set (* s x) "1:, i" x)"#,
        r#"(inc x "i" (* x x))"#,
        r#"(inc_once x "i" (* x x))"#,
        r#"(set x "big" (get x ":2"))"#,
        r#"(inc (* s x) "big, big" (get x ":2"))"#,
        "(take_along_axis (* s x) (expand_dims i :axis 1) :axis 1)",
        "(pad x :width ((1 2)) :value 3)",
        "(concatenate x (exp x) x)",
        "(stack x (exp x) :axis 1)",
        "(roll x :shift 1)",
        "(transpose (broadcast_to (/ s x) :shape (2 n n)) :axes (1 2 0))",
        "(max (- s x) :axis 0)",
        "(min x)",
        "(mean (* s x) :axis 1)",
        "(cumsum x :reverse true)",
        "(cumsum x :exclusive true)",
        "(cumprod x)",
        "(cumprod (stack x (exp x)) :axis 0 :reverse true :exclusive true)",
        "(cummax x)",
        "(get (cummin x :reverse true :exclusive true) \":-1\")",
        "(prod (stack x (sin x)))",
        "(prod (- x 0.7))",
        "(matmul x x)",
        "(matmul (stack s (exp s)) (transpose s))",
        "(matmul (transpose s) (stack s (exp s)))",
    ] {
        check(expression, &POINT);
    }
}

#[test]
fn a_length_that_is_one_in_some_calls_gets_the_sum_in_those() {
    for n in 0..=4 {
        check(r#"(* (get x "::2") (get x "1::2"))"#, &POINT[..n]);
        check(r#"(* x (get x ":1"))"#, &POINT[..n]);
    }
}

#[test]
fn corners_have_the_stated_answers() {
    let cases: &[(&str, [f64; 3], [f64; 3])] = &[
        ("(max x)", [2.0, 1.0, 2.0], [0.5, 0.0, 0.5]),
        ("(maximum x 1)", [2.0, 1.0, 0.0], [1.0, 0.5, 0.0]),
        ("(** x 0)", [0.0, 1.0, -1.0], [0.0; 3]),
        ("(** x (arange :stop n))", [0.0; 3], [0.0, 1.0, 0.0]),
        ("(** 0 x)", [0.0, 1.0, 2.0], [0.0; 3]),
        ("(astype (astype x :dtype int32) :dtype float64)", [0.5, 1.0, 2.0], [0.0; 3]),
        ("(abs (astype x :dtype complex64))", [-2.0, 0.0, 4.0], [-1.0, 0.0, 1.0]),
    ];
    for (expression, x, expected) in cases {
        let found = function(&format!("(output (grad (sum {expression}) x))"))(x);
        assert_eq!(found, expected, "{expression}");
    }
}

#[test]
fn a_gradient_counts_the_uses_of_its_own_value_only() {
    for (lets, y, expected) in [
        ("(let v (* x 2))", "(+ (* 3 v) (* x 2))", 3.0),
        ("(let v (zeros_like x))", "(+ (* 3 v) (zeros_like x))", 3.0),
        (r#"(let v (get x ":"))"#, "(+ (* 3 v) x)", 3.0),
        ("(let v (ones_like x))", "(* x 1)", 0.0),
        ("(let v (grad (sum x) x))", "(+ (* 3 v) (grad (sum x) x))", 3.0),
        ("(let v (full :shape (n) :value 2 :dtype float64))", "(grad (sum (** x v)) x)", 1.0),
    ] {
        let found = function(&format!("{lets} (output (grad (sum {y}) v))"))(&[1.0, 1.0]);
        assert_eq!(found, [expected; 2], "{lets} {y}");
    }
}

#[test]
fn one_pass_serves_many_values_of_a_deep_graph() {
    let mut b = Builder::new();
    let x = b.input("x", Type::new(DType::Float64, [1])).unwrap();
    let mut chain = vec![x];
    for k in 0..20_000 {
        chain.push(b.binary(Binary::Add, chain[k], x).unwrap());
    }
    let y = b.sum(chain[20_000], None, false).unwrap();
    let later = b.binary(Binary::Add, x, y).unwrap();
    let gradients = b.grads(y, &[x, chain[7], later]).unwrap();
    let found = b.finish(&gradients).unwrap().interpret(&[doubles(&[1.0])]).unwrap();
    assert_eq!(found, [20_001.0, 1.0, 0.0].map(|slope| doubles(&[slope])));
}

#[test]
fn a_stopped_value_counts_as_a_constant() {
    let mut b = Builder::new();
    let x = b.input("x", Type::new(DType::Float64, [1])).unwrap();
    let stopped = b.stop_gradient(x).unwrap();
    let square = b.binary(Binary::Multiply, x, x).unwrap();
    let cube = b.binary(Binary::Multiply, square, stopped).unwrap();
    let y = b.sum(cube, None, false).unwrap();
    let first = b.grads(y, &[x, stopped]).unwrap();
    let slope = b.sum(first[0], None, false).unwrap();
    let second = b.grad(slope, x).unwrap();
    let found = b.finish(&[first[0], first[1], second]).unwrap().interpret(&[doubles(&[3.0])]);
    assert_eq!(found.unwrap(), [18.0, 9.0, 6.0].map(|slope| doubles(&[slope])));
}

#[test]
fn scans_and_products_have_gradients_at_zeros_and_ties() {
    for (expression, x, expected) in [
        ("(prod x)", [2.0, 0.0, 3.0, 4.0], [0.0, 24.0, 0.0, 0.0]),
        ("(prod x)", [2.0, 0.0, 3.0, 0.0], [0.0; 4]),
        ("(cumprod x)", [2.0, 0.0, 3.0, 0.0], [1.0, 8.0, 0.0, 0.0]),
        ("(cumprod x :reverse true :exclusive true)", [5.0, 3.0, 0.0, 2.0], [0.0, 0.0, 8.0, 1.0]),
        ("(cummax x)", [1.0, 1.0, 3.0, 0.0], [1.0, 1.0, 2.0, 0.0]),
        ("(cummin x :reverse true)", [2.0, 1.0, 3.0, 1.0], [0.0, 2.0, 0.0, 2.0]),
        ("(cummax x)", [f64::NAN, 1.0, 3.0, 0.0], [4.0, 0.0, 0.0, 0.0]),
    ] {
        let gradient = function(&format!("(output (grad (sum {expression}) x))"));
        assert_eq!(gradient(&x), expected, "{expression} at {x:?}");
    }
}
