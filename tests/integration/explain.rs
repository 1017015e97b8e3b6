//! `restride explain`, and the graph formats of `restride opt`.

use std::{collections::BTreeSet, fs, path::Path};

use restride::{Device, Options, Program, Rules, Target, explain, optimize};
use serde_json::{Value, json};

use crate::cli::{restride, run};

const FLIPS: &str =
    "(input x float32 (1000))\n(let y (exp (get x \"::-1\")))\n(output (flip (* y 2)))\n";

fn report(source: &str, options: &Options) -> Value {
    let explanation = explain(&Program::parse(source).unwrap(), options).unwrap();
    serde_json::from_str(&explanation.json()).unwrap()
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().unwrap().iter()
}

fn rules_of(report: &Value) -> BTreeSet<&str> {
    items(&report["steps"]).map(|step| step["rule"].as_str().unwrap()).collect()
}

fn with_rules(source: &str) -> Options {
    let mut rules = Rules::default();
    rules.load(source).unwrap();
    Options::default().rules(rules)
}

/// The text of every example.
pub fn examples() -> Vec<String> {
    let folder = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("examples")).unwrap();
    let paths = folder.map(|entry| entry.unwrap().path());
    let programs = paths.filter(|path| path.extension() == Some("sexp".as_ref()));
    programs.map(|path| fs::read_to_string(path).unwrap()).collect()
}

#[test]
fn an_explained_run_gives_the_bytes_of_an_ordinary_one() {
    for source in examples() {
        let program = Program::parse(&source).unwrap();
        for options in [Options::default(), Options::default().check_bounds(true).budget(1)] {
            let explained = explain(&program, &options).unwrap().optimized().python();
            assert_eq!(explained, optimize(&program, &options).unwrap().python(), "{source}");
        }
    }
}

#[test]
fn the_chain_has_the_steps_that_a_step_needs_and_no_dead_end() {
    // They are not true; the optimizer trusts them. The second matches only what the first makes.
    let options = with_rules(
        "(rule first (sin ?x) => (cos ?x))
         (rule dead-end (sin ?x) => (sinh (cosh ?x)))
         (rule second (erf (cos ?x)) => ?x)",
    );
    let source = "(input x float32 (1000))\n(let s (sin x))\n(output (erf s))";
    let report = report(source, &options);
    let step = |rule, line, from, to| json!({ "rule": rule, "reversed": false, "line": line, "from": from, "to": to });
    let chain = [step("first", 2, "(sin x)", "(cos x)"), step("second", 3, "(erf (cos x))", "x")];
    assert_eq!(report["steps"], json!(chain));
    let dead_end =
        items(&report["search"]["rules"]).find(|rule| rule["name"] == "dead-end").unwrap();
    let work = ["fired", "terms_added", "used"].map(|key| &dead_end[key]);
    assert_eq!(work, [1, 2, 0]);
}

#[test]
fn a_program_that_stays_as_it_is_has_no_steps() {
    let report = report("(input x float32 (8)) (output (exp (get x \"2:\")))", &Options::default());
    assert_eq!(report["steps"], json!([]));
    assert_eq!(report["counterparts"], json!([0, 1, 2]));
    assert_eq!(report["before"]["work"], report["after"]["work"]);
}

#[test]
fn kernels_and_bytes_are_counted_on_both_sides() {
    let cpu = Options::default().target(Target::default().device(Device::Cpu));
    let report = report("(input x float32 (1000)) (output (get (exp (sin x)) \":10\"))", &cpu);
    // One fused kernel, which reads and writes 1,000 floats and then only 10.
    for (side, bytes) in [(&report["before"], 8000.0), (&report["after"], 80.0)] {
        assert_eq!((&side["kernels"], &side["bytes"]), (&json!(1.0), &json!(bytes)));
        assert_eq!(side["work"]["bytes_read"], bytes / 2.0);
        assert_eq!(side["seconds"].as_object().unwrap().keys().collect::<Vec<_>>(), ["cpu"]);
    }
    assert!(
        report["after"]["seconds"]["cpu"].as_f64() < report["before"]["seconds"]["cpu"].as_f64()
    );
    assert!(!report["caveat"].as_str().unwrap().contains("named length"));
}

#[test]
fn a_hazard_is_rewritten_away_or_worked_around() {
    let fused_flip = |source: &str, options: &Options| {
        let report = report(source, options);
        let found = items(&report["hazards"]).find(|hazard| hazard["hazard"] == "fused_flip");
        found.map(|hazard| [&hazard["before"], &hazard["after"]].map(|n| n.as_u64().unwrap()))
    };
    // The product has no negative stride, whatever the arguments have.
    let product = "(input a float32 (64 64)) (let x (matmul a a))";
    let cancelling = format!("{product} (output (flip (exp (sin (flip x)))))");
    let staying = format!("{product} (output (* (exp x) (flip x)))");
    assert_eq!(fused_flip(&cancelling, &Options::default()), Some([1, 0]));
    assert_eq!(fused_flip(&staying, &Options::default()), Some([1, 1]));
    let cpu = Options::default().target(Target::default().device(Device::Cpu));
    assert_eq!(fused_flip(&staying, &cpu), None);
}

#[test]
fn it_says_why_the_search_stopped() {
    assert_eq!(report(FLIPS, &Options::default())["search"]["stop"], "saturated");
    let endless = with_rules("(rule endless (exp ?x) => (exp (sin ?x)))");
    let stop = |budget| report(FLIPS, &endless.clone().budget(budget))["search"]["stop"].clone();
    assert_eq!([stop(0), stop(1)], ["budget", "passes"]);
}

#[test]
fn a_deep_program_with_much_sharing_is_explained_across_segments() {
    let mut source = String::from("(input v0 float32 (64))\n");
    let layers = 1100;
    for k in 0..layers {
        source += &format!("(let v{} (sin (* v{k} (flip (flip v{k})))))\n", k + 1);
    }
    let report = report(&format!("{source}(output v{layers})"), &Options::default());
    assert!(rules_of(&report).contains("flip-of-flip"));
    let lines: BTreeSet<u64> =
        items(&report["steps"]).filter_map(|step| step["line"].as_u64()).collect();
    // The flips of the one layer that a cut between segments parts cannot meet.
    assert!(lines.len() >= layers - 1, "{} lines", lines.len());
}

#[test]
fn the_command_writes_text_json_or_a_page() {
    let text = run(restride().args(["explain", "-"]), FLIPS);
    assert_eq!((text.status, text.stderr.as_str()), (0, ""));
    for part in
        ["Before", "After", "flip-of-flip, line 3", "(flip (flip ?x", "mlx#3716", "bytes moved"]
    {
        assert!(text.stdout.contains(part), "no {part:?} in:\n{}", text.stdout);
    }
    let json = run(restride().args(["explain", "-", "--format", "json"]), FLIPS).stdout;
    assert_eq!(serde_json::from_str::<Value>(&json).unwrap()["source"], FLIPS);

    let folder = tempfile::tempdir().unwrap();
    let (program, page) = (folder.path().join("p.sexp"), folder.path().join("p.html"));
    fs::write(&program, FLIPS).unwrap();
    let write = |to: &Path| run(restride().arg("explain").arg(&program).arg("--html").arg(to), "");
    assert_eq!(write(&page).status, 0);
    assert!(fs::read_to_string(&page).unwrap().starts_with("<!doctype html>"));
    assert_eq!(write(&program).status, 1);
    assert_eq!(fs::read_to_string(&program).unwrap(), FLIPS);
}

const GRAPH: &str =
    "(input a&lt\\b float32 (4 6))\n(let v (get a&lt\\b \":, ::2\"))\n(output (exp (sin v)))\n";

#[test]
fn emitted_json_lists_each_op_with_its_layout_kernel_and_lines() {
    let emit =
        |what| run(restride().args(["opt", "-", "--device", "cpu", "--emit", what]), GRAPH).stdout;
    let graph: Value = serde_json::from_str(&emit("json")).unwrap();
    let column = |key: &str| json!(items(&graph["ops"]).map(|op| &op[key]).collect::<Vec<_>>());
    assert_eq!(column("op"), json!(["input", "get", "sin", "exp"]));
    assert_eq!(column("operands"), json!([[], [0], [1], [2]]));
    assert_eq!(column("role"), json!(["input", "view", "elementwise", "elementwise"]));
    assert_eq!(column("kernel"), json!([0, 1, 3, 3]));
    assert_eq!(column("source_line"), json!([1, 2, 3, 3]));
    assert_eq!(graph["outputs"], json!([3]));
    let view = &graph["ops"][1];
    assert_eq!((&view["shape"], &view["strides"]), (&json!([4, 3]), &json!([6, 2])));
    assert_eq!(view["form"], "(get %0 \":, ::2\")");
    let line = view["emitted_lines"][0].as_u64().unwrap() as usize;
    assert!(emit("python").lines().nth(line - 1).unwrap().trim().starts_with("v = "));
}

#[test]
fn emitted_dot_boxes_a_kernel_and_keeps_names_text() {
    let dot = run(restride().args(["opt", "-", "--device", "cpu", "--emit", "dot"]), GRAPH).stdout;
    for part in [r#"label="a&amp;lt\\b\n"#, r#"v = get \":, ::2\""#, "n1 -> n2", "kernel\" n2 n3 }"]
    {
        assert!(dot.contains(part), "no {part:?} in:\n{dot}");
    }
}
