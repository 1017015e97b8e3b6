use super::*;

fn value(body: &Body, index: &Index, counters: &[i64]) -> i64 {
    let term = |&(node, coefficient): &(Id, i64)| {
        coefficient
            * match &body[node] {
                Node::Counter { number, .. } => counters[*number],
                Node::Quotient(x, by) => natural(body, x, counters) / by,
                Node::Remainder(x, by) => natural(body, x, counters) % by,
                other => panic!("{other:?} is no integer"),
            }
    };
    index.constant + index.terms.iter().map(term).sum::<i64>()
}

fn natural(body: &Body, index: &Index, counters: &[i64]) -> i64 {
    let value = value(body, index, counters);
    assert!(value >= 0, "a dividend is negative");
    value
}

#[test]
fn simplified_indices_keep_their_values_bounds_and_signs() {
    let mut random = fastrand::Rng::with_seed(0);
    for _ in 0..400 {
        let mut body = Body::default();
        let ranges = [0, 1].map(|_| random.i64(0..3)).map(|start| start..start + random.i64(1..9));
        let inner = ranges[1].clone();
        let iterations: Vec<[i64; 2]> =
            ranges[0].clone().flat_map(|a| inner.clone().map(move |b| [a, b])).collect();
        let counter = |k: usize| {
            (body.counter(k, ranges[k].clone()), iterations.iter().map(|at| at[k]).collect())
        };
        let mut made: Vec<(Index, Vec<i64>)> = (0..2).map(counter).collect();
        for _ in 0..12 {
            let [(x, xs), (y, ys)] = [0, 1].map(|_| made[random.usize(..made.len())].clone());
            let (by, shift) = (random.i64(1..13), random.i64(-9..9));
            let each = |f: &dyn Fn(i64, i64) -> i64| {
                xs.iter().zip(&ys).map(|(&x, &y)| f(x, y)).collect::<Vec<_>>()
            };
            let (index, wanted) = match random.u8(..5) {
                0 => (body.quotient(&x, by), each(&|x, _| x.div_euclid(by))),
                1 => (body.remainder(&x, by), each(&|x, _| x.rem_euclid(by))),
                2 => (x * shift + by, each(&|x, _| x * shift + by)),
                3 => (body.flatten(&[x, y], &[99, by]), each(&|x, y| x * by + y)),
                _ => {
                    let digits = body.unflatten(&x, &[5, by, 1, 2]);
                    (body.flatten(&digits, &[5, by, 1, 2]), xs.clone())
                }
            };
            let (least, greatest) = body.bounds(&index);
            let conditions = body.not_negative([index.clone() - shift]);
            for (at, &wanted) in iterations.iter().zip(&wanted) {
                assert_eq!(value(&body, &index, at), wanted);
                assert!((least..=greatest).contains(&wanted));
                let holds = |&id: &Id| value(&body, body[id].index().unwrap(), at) >= 0;
                let all_hold = conditions.as_ref().is_some_and(|all| all.iter().all(holds));
                assert_eq!(all_hold, wanted >= shift);
            }
            made.push((index, wanted));
        }
    }
}

#[test]
fn the_digits_of_an_offset_join_up_again() {
    let mut body = Body::default();
    let shape = [7, 5, 1, 3, 4];
    let offset = body.counter(0, 0..420);
    let digits = body.unflatten(&offset, &shape);
    assert_eq!(body.flatten(&digits, &shape), offset);
}
