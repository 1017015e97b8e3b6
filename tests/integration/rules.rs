//! `restride rules test` and `list`, users' own rules, and `restride fuzz`.

use std::fs;

use restride::{Options, Program, Rules, optimize};
use serde_json::Value;

use crate::cli::{Ran, restride, run};

fn command(arguments: &[&str], input: &str) -> Ran {
    run(restride().args(arguments), input)
}

/// The exit status, and what was found of each rule.
fn test(rules: &str, flags: &[&str]) -> (i32, Vec<Value>) {
    let ran = run(restride().args(["rules", "test", "-", "--format", "json"]).args(flags), rules);
    let report: Value = serde_json::from_str(&ran.stdout).expect(&ran.stderr);
    (ran.status, report["rules"].as_array().unwrap().clone())
}

fn optimized(rules: &str, program: &str) -> String {
    let mut loaded = Rules::default();
    loaded.load(rules).unwrap();
    let options = Options::default().rules(loaded);
    optimize(&Program::parse(program).unwrap(), &options).unwrap().program().to_string()
}

#[test]
fn the_shipped_rules_pass() {
    let ran = command(&["rules", "test", "--count", "150"], "");
    let failures: Vec<&str> = ran.stdout.lines().filter(|line| !line.starts_with("ok ")).collect();
    assert_eq!(ran.status, 0, "{}\n{}", failures.join("\n"), ran.stderr);
}

#[test]
fn true_rules_pass() {
    let (status, rules) = test(include_str!("rules/true.sexp"), &["--count", "100"]);
    let failed: Vec<_> = rules.iter().filter(|rule| rule["verdict"] != "passed").collect();
    assert!(status == 0 && failed.is_empty(), "{failed:#?}");
}

#[test]
fn each_false_rule_has_a_small_counterexample_that_runs() {
    let (status, rules) = test(include_str!("rules/false.sexp"), &[]);
    assert_eq!(status, 1);
    for rule in rules {
        assert_eq!(rule["verdict"], "failed", "{rule:#}");
        let text = |key: &str| rule["counterexample"][key].as_str().unwrap();
        let results = Program::parse(text("program")).and_then(|program| program.interpret(&[]));
        match text("cause") {
            "the right side is not a valid program" => assert_eq!(results.unwrap().len(), 1),
            "the right side fails where the left does not" => {}
            _ => assert!(
                matches!(results.as_deref(), Ok([left, right]) if left != right),
                "{rule:#}"
            ),
        }
        let is_about_length = rule["name"].as_str().unwrap().starts_with("long-");
        assert!(is_about_length || text("program").len() < 500, "{rule:#}");
    }
}

#[test]
fn a_counterexample_is_shrunk_and_shows_both_values() {
    let ran = command(&["rules", "test", "-"], "(rule wrong (flip ?x :axis 0) => ?x)");
    assert_eq!((ran.status, ran.stderr.trim()), (1, "error: 1 rule failed"));
    let expected = "\
FAILED  wrong: (flip ?x :axis 0) => ?x
; counterexample: the values differ
(let x (array :values (0.0 1.0) :dtype float32))
(let left (flip x :axis 0))
(output left x)
; expected (left): float32 (2) (1.0 0.0)
; found (right):   float32 (2) (0.0 1.0)

0 passed, 1 failed";
    assert!(ran.stdout.starts_with(expected), "{}", ran.stdout);
}

#[test]
fn a_rule_that_nothing_matches_fails() {
    let (status, rules) = test("(rule r (abs ?x) => ?x :if (and (float ?x) (integer ?x)))", &[]);
    assert_eq!((status, rules[0]["verdict"].as_str()), (1, Some("unmatched")));
    assert_eq!(command(&["rules", "test", "-"], "; nothing\n").status, 1);
    assert_eq!(command(&["rules", "test", "--rule", "no-such-rule"], "").status, 1);
}

#[test]
fn the_seed_alone_decides_the_report() {
    let rules =
        "(rule a (- ?x ?x) => 0) (rule b (abs (abs ?x)) => (abs ?x)) (rule c (sign ?x) => ?x)";
    let flags = ["--seed", "7", "--count", "200"];
    assert_eq!(test(rules, &flags), test(rules, &flags));
}

#[test]
fn rules_run_on_mlx_if_it_is_linked() {
    let rules = "(rule right (get (flip ?x :axis 0) \"0\") => (get ?x \"-1\") :exact true)
                 (rule wrong (trunc ?x) => (floor ?x))";
    if cfg!(feature = "mlx") {
        let (status, rules) = test(rules, &["--on-mlx", "--count", "50"]);
        assert_eq!(
            (status, &rules[0]["verdict"], &rules[1]["verdict"]),
            (1, &"passed".into(), &"failed".into())
        );
    } else {
        let ran = command(&["rules", "test", "-", "--on-mlx"], rules);
        assert!(ran.status == 1 && ran.stderr.contains("--features mlx"), "{}", ran.stderr);
    }
}

#[test]
fn the_list_has_equations_and_functions() {
    let rules = command(&["rules", "list"], "").stdout;
    assert!(rules.contains(
        "get-of-get [simplify, exact]\n    (get (get ?x ?w) ?u) => (get ?x (compose ?w ?u))\n"
    ));
    let functions = command(&["rules", "list", "--functions"], "").stdout;
    assert!(functions.contains("(compose outer inner) -> a window\n    The window of"));

    let json = command(&["rules", "list", "--rule", "get-of-get", "--format", "json"], "").stdout;
    assert_eq!(serde_json::from_str::<Value>(&json).unwrap()["rules"][0]["name"], "get-of-get");
}

#[test]
fn users_rules_fire() {
    // The rules are false, so that no shipped rule could give the same result.
    let cases = [
        ("(sin (cos ?x))", "(sin (cos x))"),
        ("(+ (sin ?x) 2.5)", "(+ (sin x) 2.5)"),
        ("(* 3 (sin ?x))", "(* 3 (sin x))"),
        ("(- (sin ?x) ?y)", "(- (sin x) (get x \"0\"))"),
        ("(sin (get (get ?x \"::-1\") \":, ::-1\"))", "(sin (get (get x \"::-1\") \":, ::-1\"))"),
        ("(sin (flip ?x :axis -1))", "(sin (flip x :axis -1))"),
        ("(- (sin ?x) (sum ?x :axis 0))", "(- (sin x) (sum x :axis 0))"),
        ("(sin (inc ?x \"1:\" 1))", "(sin (inc x \"1:\" 1))"),
        ("(sin (set ?x \"?i\" (get ?x \"?i\")))", "(sin (set x \"i\" (get x \"i\")))"),
        ("(sin (inc ?x \":, ?i\" ?v))", "(sin (inc x \":, i\" (get x \":, :3\")))"),
        (
            "(sin (squeeze (expand_dims ?x :axis 0) :axis 0))",
            "(sin (squeeze (expand_dims x :axis 0) :axis 0))",
        ),
        ("(sin (transpose (transpose ?x)))", "(sin (transpose (transpose x)))"),
    ];
    let mut unfired = Vec::new();
    for (left, written) in cases {
        for rows in ["4", "n"] {
            let program =
                format!("(input x float32 ({rows} 5)) (input i int32 (3)) (output {written})");
            let result = optimized(&format!("(rule mine {left} => ?x)"), &program);
            unfired.extend((!result.ends_with("(output x)\n")).then_some((left, rows)));
        }
    }
    assert_eq!(unfired, []);
}

#[test]
fn a_rule_for_any_kind_or_for_cumsum_leaves_products_and_other_scans_alone() {
    let rules = "(rule kinds (reduce (exp ?x) :kind ?k :axis ?a :keepdims true)
            => (reduce ?x :kind ?k :axis ?a :keepdims true) :stage simplify)
        (rule sums (cumsum (exp ?x) :axis ?k :reverse ?r) => ?x :stage simplify)
        (rule named (cummin (exp ?x) :axis 0) => ?x :stage simplify)";
    for (op, fires) in [
        ("max", true),
        ("prod", false),
        ("cumsum", true),
        ("cumsum :exclusive true", false),
        ("cumprod", false),
        ("cummax", false),
        ("cummin", true),
    ] {
        let (name, flags) = op.split_once(' ').unwrap_or((op, ""));
        let program = format!("(input x float32 (8 9)) (output ({name} (exp x) :axis 0 {flags}))");
        assert_eq!(!optimized(rules, &program).contains("exp"), fires, "{op}");
    }
}

#[test]
fn a_users_rule_replaces_the_shipped_one_of_its_name() {
    let program = "(input x float32 (4096)) (output (negative (negative x)))";
    assert!(!optimized("", program).contains("negative"));
    let for_integers =
        "(rule negative-of-negative (negative (negative ?x)) => ?x :if (integer ?x))";
    assert!(optimized(for_integers, program).contains("negative"));

    let mut rules = Rules::default();
    rules.load(for_integers).unwrap();
    let error = rules.load(for_integers).unwrap_err();
    assert_eq!(error.message(), "there is already a rule named `negative-of-negative`");
}

#[test]
fn a_test_with_no_answer_stays_so_under_not() {
    let program = "(input x float32 (4)) (output (pad (sin x) :width 1 :value 0.5))";
    let fires = |guard: &str| {
        let left = "(pad (sin ?x) :width ?p :value ?k)";
        let rule = format!("(rule r {left} => (pad ?x :width ?p :value ?k) :if {guard})");
        !optimized(&rule, program).contains("sin")
    };
    let unanswered = "(equal (as-integer ?k) 1)";
    assert!(!fires(&format!("(not (and {unanswered}))")));
    assert!(!fires(&format!("(not (or false {unanswered}))")));
    assert!(fires(&format!("(not (and false {unanswered}))")));
    assert!(fires(&format!("(or true {unanswered})")));
}

#[test]
fn a_rule_in_rust_can_be_tested_but_not_loaded() {
    let file = include_str!("../../rules/sums.sexp");
    assert_eq!(test(file, &["--count", "5"]).0, 0);
    let error = Rules::default().load(file).unwrap_err();
    assert_eq!(error.message(), "`rust-rule` is only for the shipped rules");
}

#[test]
fn opt_loads_each_rule_file() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = restride();
    command.args(["opt", "-", "--emit", "sexp"]).current_dir(&folder);
    for (name, rule) in
        [("a", "(abs (abs ?x)) => (abs ?x)"), ("b", "(abs (negative ?x)) => (abs ?x)")]
    {
        fs::write(folder.path().join(name), format!("(rule {name} {rule})")).unwrap();
        command.args(["--rules", name]);
    }
    let program = "(input x float32 (4)) (output (abs (negative (abs x))))";
    assert!(run(&mut command, program).stdout.ends_with("(output (abs x))\n"));

    fs::write(folder.path().join("b"), "\n(rule b (abs ?x) => ?y)").unwrap();
    let ran = run(&mut command, program);
    assert!(ran.status == 1 && ran.stderr.contains("--> b:2:21"), "{}", ran.stderr);
}

#[test]
fn a_rule_that_grows_without_end_stops_at_the_budget() {
    for stage in ["explore", "simplify", "regroup", "lower"] {
        let mut rules = Rules::default();
        let growing =
            format!("(rule grow (sin ?x) => (negative (sin (- (sin ?x) ?x))) :stage {stage})");
        rules.load(&growing).unwrap();
        let program = Program::parse("(input x float32 (4)) (output (sin x))").unwrap();
        let result = optimize(&program, &Options::default().rules(rules)).unwrap();
        assert!(result.program().to_string().ends_with("(output (sin x))\n"), "{stage}");
    }
}

#[test]
fn each_mistake_has_its_place() {
    let lines = include_str!("rules/mistakes.txt").lines().filter(|line| !line.starts_with(';'));
    let lines: Vec<&str> = lines.filter(|line| !line.is_empty()).collect();
    for pair in lines.chunks(2) {
        let (marker, cause) = pair[1].split_once("^ ").unwrap();
        let error = Rules::default().load(&format!("\n{}", pair[0])).expect_err(pair[0]);
        let place = error.span().map(|span| (span.line, span.column as usize));
        assert_eq!(place, Some((2, marker.len() + 1)), "{}\n{error}", pair[0]);
        assert!(error.message().contains(cause), "{}\n{error}", pair[0]);
    }
}

#[test]
fn random_programs_keep_their_meaning() {
    let ran = command(&["fuzz", "--count", "250"], "");
    assert_eq!(ran.status, 0, "{}{}", ran.stdout, ran.stderr);
    let agreed: usize = ran.stdout.split(' ').nth(3).unwrap().parse().unwrap();
    assert!(agreed > 220, "{}", ran.stdout);
}

#[test]
fn the_fuzzer_finds_a_false_rule_and_shrinks_the_program() {
    let false_rule = "(rule r (sinh ?x) => ?x :if (float ?x))";
    let ran = command(&["fuzz", "--count", "400", "--rules", "-"], false_rule);
    assert!(ran.status == 1 && ran.stdout.starts_with("; counterexample"), "{}", ran.stdout);
    let program = Program::parse(&ran.stdout).unwrap().to_string();
    assert!(program.contains("sinh") && program.len() < 150, "{program}");
}
