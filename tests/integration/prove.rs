//! `restride rules prove`, with the z3 on PATH.

use serde_json::Value;

use crate::cli::{restride, run};

/// The files whose rules are about slices, flips and pads.
const INDEX_RULES: [&str; 5] = [
    include_str!("../../rules/slices.sexp"),
    include_str!("../../rules/flips.sexp"),
    include_str!("../../rules/pads.sexp"),
    include_str!("../../rules/lowering.sexp"),
    include_str!("../../rules/updates.sexp"),
];

/// The shipped rules that only `restride rules test` checks. No other may join them unseen.
const UNPROVED: &[&str] = &[
    "fold-small-array",
    "where-as-update",
    "arange-plus",
    "arange-times",
    "scatter-without-repeats",
    "scatter-into-sum",
    "factor-into-scatter",
    "get-of-strided",
    "scatter-of-placed",
    "linear-of-placed",
    "gather-of-arange",
    "gather-as-strided",
    "diagonal-as-comparison",
    "sum-of-one-hot",
    "sum-of-one-hot-product",
    "one-hot-matmul",
    "last-of-sort",
    "first-of-sort",
    "first-of-float-sort",
    "end-of-argsort",
    "argsort-of-permutation",
    "permutations-cancel",
    "scatter-by-permutation",
    "concatenate-of-fills",
];

/// The shipped rules whose proofs ignore rounding.
const FOR_REALS_ONLY: &[&str] = &[
    "plus-zero",
    "reduce-nothing",
    "scan-nothing",
    "inc-by-zero",
    "inc-of-zeros",
    "sum-of-pad",
    "negative-of-scatter",
    "elements-of-matmul",
    "cumsum-of-placed",
    "concatenate-of-siblings",
    "sum-as-updates",
    "sum-beside-updates",
    "sum-as-shifts",
    "sum-as-reduction",
];

/// The exit status and the entry of each rule.
fn prove(flags: &[&str], input: &str) -> (i32, Vec<Value>) {
    let ran = run(restride().args(["rules", "prove", "--format", "json"]).args(flags), input);
    let report: Value = serde_json::from_str(&ran.stdout).expect(&ran.stderr);
    let rules = report["rules"].as_array().unwrap().clone();
    let count = |verdict: &str| rules.iter().filter(|rule| rule["verdict"] == verdict).count();
    assert_eq!(report["proved"], count("proved"));
    assert_eq!(report["tested_only"], count("tested_only"));
    let of_both = |key: &str| {
        ["patterns", "in_rust"].map(|kind| report[kind][key].as_u64().unwrap() as usize)
    };
    assert_eq!(of_both("proved").iter().sum::<usize>(), count("proved"));
    assert_eq!(of_both("rules").iter().sum::<usize>(), rules.len());
    assert_eq!(report["refuted"], count("refuted"));
    assert_eq!(report["reals_only"], for_reals_only(&rules).len());
    (ran.status, rules)
}

fn for_reals_only(rules: &[Value]) -> Vec<&Value> {
    rules.iter().filter(|rule| rule["reals_only"] == true).map(|rule| &rule["name"]).collect()
}

fn other_than<'a>(verdict: &str, rules: &'a [Value]) -> Vec<&'a Value> {
    rules.iter().filter(|rule| rule["verdict"] != verdict).collect()
}

#[test]
fn all_but_the_listed_rules_are_proved_and_all_on_slices_flips_and_pads() {
    let (status, rules) = prove(&["--rank", "2"], "");
    let unproved = other_than("proved", &rules);
    assert_eq!(status, 0, "{unproved:#?}");
    assert_eq!(Vec::from_iter(unproved.iter().map(|rule| &rule["name"])), UNPROVED);
    assert_eq!(for_reals_only(&rules), FOR_REALS_ONLY);

    let definitions = INDEX_RULES.iter().flat_map(|file| file.split("\n(rule ").skip(1));
    let names: Vec<&str> = definitions.filter_map(|rest| rest.split_whitespace().next()).collect();
    assert!(names.len() >= 45);
    for name in names {
        let rule = rules.iter().find(|rule| rule["name"] == name).unwrap();
        assert!(rule["verdict"] == "proved" && rule["rank"] == 2, "{rule}");
    }
}

#[test]
fn a_proof_that_ignores_rounding_says_so() {
    let (status, rules) = prove(
        &["-", "--rank", "2"],
        "(rule false-at-256-in-bfloat16 (> (+ ?x 1) ?x) => (< (abs ?x) inf) :if (float ?x))
         (rule of-integers (+ ?x 0) => ?x :if (integer ?x))
         (rule of-every-bit (- ?x 0) => ?x :if (float ?x) :exact true)",
    );
    assert_eq!((status, other_than("proved", &rules)), (0, vec![]));
    assert_eq!(for_reals_only(&rules), ["false-at-256-in-bfloat16"]);
}

#[test]
fn true_rules_in_the_spelling_of_programs_are_proved() {
    let (status, rules) = prove(&["-", "--rank", "2"], include_str!("prove/true.sexp"));
    assert_eq!((status, other_than("proved", &rules)), (0, vec![]));
}

#[test]
fn false_rules_are_refuted_by_programs_that_show_it() {
    let (status, rules) = prove(&["-"], include_str!("prove/false.sexp"));
    assert_eq!((status, other_than("refuted", &rules)), (1, vec![]));
    for rule in &rules {
        let program = restride::Program::parse(rule["counterexample"]["program"].as_str().unwrap());
        let sides = program.and_then(|program| program.interpret(&[]));
        match sides.as_deref() {
            Ok([left, right]) => assert_ne!(left, right, "{rule}"),
            _ => assert!(
                rule["counterexample"]["cause"].as_str().unwrap().contains("not valid"),
                "{rule}"
            ),
        }
    }
}

#[test]
fn what_is_neither_proved_nor_refuted_is_tested_only() {
    let (status, rules) = prove(
        &["-", "--rank", "2"],
        "(rule cos-is-even (cos (negative ?x)) => (cos ?x) :if (float ?x))
         (rule never-applies (flip ?x :axis ?a) => ?x
           :if (and (at-least (length ?x 0) 3) (at-least 2 (length ?x 0))))
         (rule any-winner (scatter ?x ?v ?i :axis ?k :mode set :repeats in-order)
           => (scatter ?x ?v ?i :axis ?k :mode set :repeats any-order))",
    );
    assert_eq!((status, other_than("tested_only", &rules)), (0, vec![]));
    assert!(rules[0]["reason"].as_str().unwrap().contains("a law"));
    assert!(rules[1]["reason"].as_str().unwrap().contains("not seen to apply"));
}

#[test]
fn the_report_says_what_a_proof_covers_and_ends_with_the_totals() {
    let rules = "(rule right (+ ?x 0) => ?x :if (float ?x)) (rule wrong (flip ?x) => ?x)";
    let ran = run(restride().args(["rules", "prove", "-"]), rules);
    let lines: Vec<&str> = ran.stdout.lines().collect();
    assert_eq!(ran.status, 1);
    assert_eq!(lines[0], "reals only  right: up to rank 3, real numbers");
    assert_eq!(lines[1], "refuted     wrong: counterexample");
    assert!(ran.stdout.contains("no rounding, overflow or sign of zero"));
    assert!(lines[lines.len() - 1].starts_with("1 of 2 proved (50%), 0 tested only, 1 refuted"));
}

#[test]
fn without_z3_the_error_says_how_to_get_it() {
    let empty = tempfile::tempdir().unwrap();
    let ran = run(restride().args(["rules", "prove"]).env("PATH", empty.path()), "");
    assert_eq!((ran.status, ran.stdout.as_str()), (1, ""));
    assert!(ran.stderr.contains("pip install z3-solver"), "{}", ran.stderr);
}
