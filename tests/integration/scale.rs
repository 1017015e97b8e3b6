//! Large programs and small budgets.

#[path = "../../benches/optimizer/programs.rs"]
mod programs;

use restride::{Device, Options, Program, Target, optimize};

use crate::cli::{restride, run};
use crate::forms::assert_same_results;

#[test]
fn no_stage_recurses_on_the_depth_of_a_program() {
    let optimize_all = || {
        for (family, build) in programs::FAMILIES {
            let optimized =
                optimize(&build(4_400).unwrap(), &Options::default().budget(2)).unwrap();
            assert!(optimized.python().unwrap().contains("def main"), "{family}");
        }
    };
    let small_stack = std::thread::Builder::new().stack_size(256 << 10);
    small_stack.spawn(optimize_all).unwrap().join().unwrap();
}

#[test]
fn a_program_that_is_cut_into_segments_keeps_its_meaning() {
    let mut source = String::from("(input x int32 (6)) (let v0 x)\n");
    for step in 1..=1_500 {
        let (last, far) = (step - 1, step / 2);
        source +=
            &format!("(let v{step} (inc (flip v{last}) \"{}::2\" (get v{far} \"1\")))\n", step % 3);
    }
    source += "(output v1500 v7 x)";
    let program = Program::parse(&source).unwrap();
    assert_same_results(&program, optimize(&program, &Options::default()).unwrap().program());
}

#[test]
fn any_budget_gives_a_right_program() {
    for (family, build) in programs::FAMILIES {
        let program = build(160).unwrap();
        for budget in [0, 1, 10] {
            let optimized = optimize(&program, &Options::default().budget(budget)).unwrap();
            assert!(budget > 0 || optimized.budget_spent(), "{family}");
            assert_same_results(&program, optimized.program());
        }
    }
}

#[test]
fn the_command_says_when_the_budget_is_spent() {
    let source = programs::FAMILIES[1].1(400).unwrap().to_string();
    let spent = run(restride().args(["opt", "-", "--budget", "1"]), &source);
    assert_eq!(spent.status, 0);
    assert!(spent.stderr.contains("budget"), "{}", spent.stderr);
    assert_eq!(run(restride().args(["opt", "-"]), &source).stderr, "");
}

#[test]
fn values_that_are_their_own_operands_do_not_outgrow_the_budget() {
    // Every gather of these zeros is the zeros again.
    let source = r#"(input x float32 (2 n n)) (input i int32 (n))
                    (output (get (max (zeros_like x) :axis 0) ":-1, i"))"#;
    let program = Program::parse(source).unwrap();
    let optimized = optimize(&program, &Options::default()).unwrap();
    assert!(!optimized.budget_spent());
    assert_same_results(&program, optimized.program());
}

#[test]
fn unrolled_loops_saturate_without_a_rewrite_of_all_their_pieces_for_each_step() {
    for (family, build) in [programs::FAMILIES[1], programs::FAMILIES[3]] {
        let source = build(400).unwrap().to_string();
        let report = run(restride().args(["explain", "-", "--format", "json"]), &source).stdout;
        let search = &serde_json::from_str::<serde_json::Value>(&report).unwrap()["search"];
        assert_eq!(search["stop"], "saturated", "{family}");
        let mut rules = search["rules"].as_array().unwrap().iter();
        let on_all_pieces = rules.find(|rule| rule["name"] == "concatenate-of-elementwise");
        assert!(on_all_pieces.is_none_or(|rule| rule["fired"].as_u64() < Some(16)), "{search}");
    }
}

/// `steps` lets, each of which is `step` of the one before and of its number.
pub fn chain(inputs: &str, steps: usize, step: impl Fn(&str, usize) -> String) -> String {
    let line = |k| format!("(let v{} {})\n", k + 1, step(&format!("v{k}"), k));
    format!("{inputs} (let v0 x)\n{}", (0..steps).map(line).collect::<String>())
}

/// With MLX's ops alone, and with generated kernels.
fn both_ways() -> [Options; 2] {
    let cpu = Options::default().target(Target::default().device(Device::Cpu));
    [cpu.clone(), cpu.kernels(true)]
}

#[test]
fn a_chain_of_constant_gathers_keeps_its_meaning() {
    let mut order: Vec<usize> = (0..512).collect();
    fastrand::Rng::with_seed(0).shuffle(&mut order);
    let order: String = order.iter().map(|k| format!("{k} ")).collect();
    let inputs = format!("(input x int32 (512)) (let p (array :values ({order})))");
    let source = chain(&inputs, 30, |v, _| format!("(get {v} \"p\")")) + "(output v30)";
    let program = Program::parse(&source).unwrap();
    for options in both_ways() {
        assert_same_results(&program, optimize(&program, &options).unwrap().program());
    }
}

#[test]
fn a_growing_concatenation_is_not_copied_at_each_step() {
    const STEPS: usize = 300;
    let step = |v: &str, k| format!("(concatenate {v} (* x {k}))");
    let source = chain("(input x float32 (4))", STEPS, step) + &format!("(output v{STEPS})");
    let (program, dumps) = (Program::parse(&source).unwrap(), tempfile::tempdir().unwrap());
    let optimized = optimize(&program, &Options::default().dump(dumps.path())).unwrap();
    assert_same_results(&program, optimized.program());

    let egraph = std::fs::read_to_string(dumps.path().join("0001/egraph.json")).unwrap();
    let egraph: serde_json::Value = serde_json::from_str(&egraph).unwrap();
    let nodes = egraph["nodes"].as_object().unwrap().values();
    let edges: usize = nodes.map(|node| node["children"].as_array().unwrap().len()).sum();
    assert!(edges < 60 * STEPS, "{edges}");
}

#[test]
fn the_gradients_of_many_named_inputs_share_a_pass_and_find_their_own_pieces() {
    let each = |form: &dyn Fn(usize) -> String| (0..100).map(form).collect::<String>();
    let inputs = each(&|k| format!("(input x{k} float32 (n{k}))"));
    let all = each(&|k| format!(" x{k}"));
    let gradients = each(&|k| format!(" (grad y x{k})"));
    let source = format!("{inputs} (let y (sum (square (concatenate{all})))) (output{gradients})");
    let twice = format!("{inputs} (output{})", each(&|k| format!(" (* x{k} 2)")));
    let (program, twice) = (Program::parse(&source).unwrap(), Program::parse(&twice).unwrap());
    let optimized = optimize(&program, &Options::default()).unwrap();
    assert_same_results(&twice, optimized.program());
}
