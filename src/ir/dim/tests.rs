use super::division::wide_floor_div;
use super::*;

const POINTS: usize = 6 * 6 * 9;

fn point(index: usize) -> [i64; 3] {
    [index as i64 % 6, index as i64 / 6 % 6, index as i64 / 36 - 4]
}

fn floor_div(top: i64, by: i64) -> i64 {
    if by == 0 { 0 } else { (top as f64 / by as f64).floor() as i64 }
}

/// A random formula, beside its value at every point by plain arithmetic.
fn formula(rng: &mut fastrand::Rng, depth: u32) -> (Dim, Vec<i64>) {
    let table = |value: &dyn Fn(usize) -> i64| (0..POINTS).map(value).collect();
    if depth == 0 {
        let (leaf, number) = (rng.usize(0..5), rng.i64(-3..5));
        let dim = [Dim::named("m"), Dim::named("n"), Dim::integer("k")].get(leaf).cloned();
        return (dim.unwrap_or(number.into()), table(&|i| *point(i).get(leaf).unwrap_or(&number)));
    }
    let [(a, x), (b, y), (c, z)] = [depth - 1, rng.u32(0..depth), 0].map(|d| formula(rng, d));
    match rng.u32(0..7) {
        0 => (a + b, table(&|i| x[i] + y[i])),
        1 => (a - b, table(&|i| x[i] - y[i])),
        2 => (a * c, table(&|i| x[i] * z[i])),
        3 => (a.floor_div(c), table(&|i| floor_div(x[i], z[i]))),
        4 => (a.minimum(b), table(&|i| x[i].min(y[i]))),
        5 => (a.maximum(b), table(&|i| x[i].max(y[i]))),
        _ => (a.choose(b, c), table(&|i| if x[i] >= 0 { y[i] } else { z[i] })),
    }
}

fn evaluate(expr: &Expr, at: [i64; 3]) -> i64 {
    let of = |expr: &Expr| evaluate(expr, at);
    match expr {
        Expr::Number(value) => *value,
        Expr::Length(name) => at[usize::from(&**name == "n")],
        Expr::Integer(_) => at[2],
        Expr::Add(pair) => of(&pair[0]) + of(&pair[1]),
        Expr::Subtract(pair) => of(&pair[0]) - of(&pair[1]),
        Expr::Multiply(pair) => of(&pair[0]) * of(&pair[1]),
        Expr::FloorDivide(pair) => floor_div(of(&pair[0]), of(&pair[1])),
        Expr::Min(pair) => of(&pair[0]).min(of(&pair[1])),
        Expr::Max(pair) => of(&pair[0]).max(of(&pair[1])),
        Expr::Shared(part) => of(&part.expr()),
        Expr::Choose(parts) => of(&parts[if of(&parts[0]) >= 0 { 1 } else { 2 }]),
    }
}

#[test]
fn the_normal_form_keeps_the_value_and_signs_are_sound() {
    let mut rng = fastrand::Rng::with_seed(1);
    for _ in 0..1500 {
        let (dim, values) = formula(&mut rng, 4);
        let expr = dim.expr();
        for (index, &value) in values.iter().enumerate() {
            assert_eq!(evaluate(&expr, point(index)), value, "{dim} at {:?}", point(index));
        }
        assert!(!dim.is_never_negative() || values.iter().all(|&value| value >= 0), "{dim}");
    }
}

#[test]
fn usual_spellings_of_a_length_agree() {
    let n = Dim::named("n");
    assert_eq!(&n - n.minimum(1), (&n - 1).maximum(0));
    assert_eq!(((&n - 1).positive_part() - 1).positive_part(), (&n - 2).positive_part());
    assert_eq!(n.floor_div(2).minimum(&n), n.floor_div(2));
    assert_eq!(n.minimum(1).to_string(), "min(1, n)");
    assert_eq!((&n - (&n - 1).positive_part() * 2).to_string(), "n - 2 * max(n - 1, 0)");
    assert_eq!((&n * Dim::named("m") * 6).exact_div(&(&n * 2)), Some(Dim::named("m") * 3));
}

#[test]
fn arithmetic_is_exact_at_the_ends_of_64_bits() {
    let (n, k) = (Dim::named("n"), Dim::integer("k"));
    assert_eq!(Dim::from(i64::MAX).minimum(&n - 2), &n - 2);
    assert_eq!(n.maximum(i64::MIN), n);

    let sizes = Sizes::from_iter([("n".into(), 7), ("k".into(), -4)]);
    let numbers = [i64::MIN, i64::MIN + 1, -3, -1, 0, 3, i64::MAX - 1, i64::MAX].map(Dim::from);
    let formulas = [&n - 5, &k + 2, &k * (1i64 << 60), &n + (i64::MAX - 7), &k - (i64::MAX - 7)];
    let all: Vec<Dim> = numbers.into_iter().chain(formulas).collect();
    let value = |dim: &Dim| dim.eval_wide(&sizes).unwrap();
    for (a, b) in all.iter().flat_map(|a| all.iter().map(move |b| (a, b))) {
        let (x, y) = (value(a), value(b));
        let quotient = wide_floor_div(x, y);
        let found = [a + b, a - b, a * b, a.floor_div(b), a.modulo(b), a.minimum(b), a.maximum(b)];
        let expected = [x + y, x - y, x * y, quotient, x - quotient * y, x.min(y), x.max(y)];
        assert_eq!(found.each_ref().map(value), expected, "{a} and {b}");
        let tests = [a.equals(b), a.below(b), a.at_least(b)].map(|test| test.holds_for(&sizes));
        assert_eq!(tests, [x == y, x < y, x >= y], "{a} and {b}");
    }
}

#[test]
fn halving_again_and_again_does_not_overflow() {
    assert!(!(0..200).fold(Dim::named("n"), |n, _| (n + 1).floor_div(2)).overflows());
}

#[test]
fn a_chain_of_clamps_shares_its_parts_and_needs_no_stack() {
    const STEPS: i64 = 1_000;
    let check = || {
        let chain = |name: &str| {
            let k = Dim::integer("k");
            let drop_k = |n: Dim, _| (&n - k.choose(&k, (&k + &n).positive_part())).positive_part();
            (0..STEPS).fold(Dim::named(name), drop_k)
        };
        let length = chain("n");
        assert_eq!(length, chain("n"));
        assert_ne!(length, chain("m"));
        assert!(length.check_length("it").is_ok() && length.to_string().len() < 100);
        assert_eq!(length.variables(|_| false).len(), 2);
        for (k, left) in [(3, 10_000 - 3 * STEPS), (11, 0), (-7, 7)] {
            let sizes = Sizes::from_iter([("n".into(), 10_000), ("k".into(), k)]);
            assert_eq!(length.eval(&sizes), Some(left));
            assert_eq!(length.substitute(&|name| Some(sizes[name].into())), left.into());
        }
    };
    std::thread::Builder::new().stack_size(256 << 10).spawn(check).unwrap().join().unwrap();
}

#[test]
fn a_product_above_the_limit_is_not_multiplied_out() {
    let names = || (0..40).map(|axis| format!("d{axis}"));
    let product = names().fold(Dim::ONE, |product, name| product * (Dim::named(&name) + 2));
    assert_eq!(product.eval(&names().map(|name| (name.into(), 0)).collect()), Some(1 << 40));
    assert!(product.check_length("it").is_err());
    let squares = (0..40).fold(Dim::integer("k"), |k, _| k.choose(&k * &k, 1));
    assert!(squares.check_length("it").is_err());
}
