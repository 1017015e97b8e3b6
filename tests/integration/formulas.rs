//! Long formulas for named lengths.

use restride::{DType, Options, Program, Tensor, optimize};

use crate::scale::chain;

const STEPS: usize = 12;

/// A step on `v`, and the same on a list for a positive `k`.
type Step = (&'static str, fn(&[i32], usize) -> Vec<i32>);

const CLAMPS: [Step; 4] = [
    (r#"(+ (get v "k:") (get v ":-k"))"#, |v, k| {
        v.iter().zip(v.iter().skip(k)).map(|(a, b)| a + b).collect()
    }),
    (r#"(get v "k:")"#, |v, k| v.iter().skip(k).copied().collect()),
    (r#"(get v "k:-k")"#, |v, k| v.get(k..v.len().saturating_sub(k)).unwrap_or(&[]).to_vec()),
    (r#"(get (concatenate v (+ v 1)) "-k:")"#, |v, k| {
        let both: Vec<i32> = v.iter().copied().chain(v.iter().map(|a| a + 1)).collect();
        both[both.len().saturating_sub(k)..].to_vec()
    }),
];

#[test]
fn chains_of_clamps_are_optimized_printed_and_read_back() {
    let vector = |v: &[i32]| Tensor::new(DType::Int32, &[v.len()], v.iter().copied()).unwrap();
    for (step, on_list) in CLAMPS {
        let inputs = "(input x int32 (n)) (input k int)";
        let lets = chain(inputs, STEPS, |v, _| step.replace(" v ", &format!(" {v} ")));
        let program = Program::parse(&format!("{lets} (output v{STEPS})")).unwrap();
        let optimized = optimize(&program, &Options::default()).unwrap();
        let texts = [program.to_string(), optimized.program().to_string()];
        let codes = [optimized.python().unwrap(), optimized.rust().unwrap(), optimized.json()];
        assert!(texts.iter().chain(&codes).all(|text| text.len() < 1 << 20), "{step}");

        let read_back = texts.map(|text| Program::parse(&text).unwrap());
        for (n, k) in [(60, 2), (7, 3), (0, 1)] {
            let x: Vec<i32> = (0..n).collect();
            let expected = (0..STEPS).fold(x.clone(), |v, _| on_list(&v, k));
            let arguments = [vector(&x), Tensor::new(DType::Int64, &[], [k as i64]).unwrap()];
            for program in read_back.iter().chain([&program, optimized.program()]) {
                assert_eq!(program.interpret(&arguments).unwrap(), [vector(&expected)], "{step}");
            }
        }
    }
}

#[test]
fn a_count_of_elements_is_not_multiplied_out_beyond_the_limit() {
    // Multiplied out, it has 2^30 terms.
    let axes: String = (0..30).map(|axis| format!("d{axis} ")).collect();
    let of_padded = |result| {
        let source =
            format!("(input x float32 ({axes})) (let p (pad x :width 1)) (output {result})");
        Program::parse(&source).and_then(|program| optimize(&program, &Options::default()))
    };
    let error = of_padded("(reshape p :shape (-1))").map(drop).unwrap_err();
    assert!(error.message().contains("limit"), "{error}");
    assert!(of_padded("(exp p)").is_ok());
}
