//! `--dump`, `RESTRIDE_DUMP` and `Options::dump`.

use std::path::{Path, PathBuf};
use std::{collections::BTreeSet, fs, thread};

use egraph_serialize::EGraph;
use restride::{
    Binary, Builder, DType, Device, Dim, Index, Literal, Opaque, Options, Program, Result, Rules,
    Target, Type, optimize,
};

use crate::cli::{restride, run};
use crate::explain::examples;

const PROGRAM: &str = "(input x float32 (6))\n(output (flip (flip (exp x))))\n";

fn read(path: PathBuf) -> String {
    fs::read_to_string(path).unwrap()
}

fn names_in(folder: &Path) -> Vec<String> {
    let names = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name());
    let names: BTreeSet<String> = names.map(|name| name.into_string().unwrap()).collect();
    names.into_iter().collect()
}

/// Runs the command that a dump's input names.
fn repeat(dump: &Path) -> crate::cli::Ran {
    let input = read(dump.join("input.sexp"));
    assert!(!input.contains("does not read back"), "{input}");
    let command = input.lines().find_map(|line| line.strip_prefix("; restride ")).unwrap();
    run(restride().args(command.split(' ')).current_dir(dump), "")
}

#[track_caller]
fn assert_reproduced(program: &Program, options: Options) -> String {
    let folder = tempfile::tempdir().unwrap();
    let expected = optimize(program, &options).unwrap().python().unwrap();
    optimize(program, &options.dump(folder.path())).unwrap();
    let dump = folder.path().join("0001");
    assert_eq!(read(dump.join("emitted.py")), expected);
    let again = repeat(&dump);
    assert_eq!(again.stdout, expected, "{}", again.stderr);
    expected
}

#[test]
fn the_dump_of_each_example_reproduces_its_run() {
    for source in examples() {
        let program = Program::parse(&source).unwrap();
        assert_reproduced(&program, Options::default().check_bounds(true));
    }
}

/// Opaque calls, an input that comes late, and names that the format cannot spell.
fn built() -> Result<Program> {
    let mut b = Builder::new();
    let ty = Type::new(DType::Float32, [Dim::named("n"), 8.into()]);
    let x = b.input("layers.0 \"in\"\n", ty.clone())?;
    let skip = b.int_input("skip")?;
    let keywords = vec![("axis".into(), Literal::Number(1.into()))];
    let sorted = b.opaque(Opaque::mlx("sort", vec![], keywords, vec![ty.clone()])?, &[x])?[0];
    b.name(sorted, "_7");
    let pair = b.opaque(Opaque::host("my (op)", vec![ty.clone(), ty.clone()]), &[sorted])?;
    pair.iter().for_each(|&result| b.name(result, "twice"));
    let late = b.input("2nd", ty)?;
    let product = b.binary(Binary::Multiply, pair[0], late)?;
    let shared = b.binary(Binary::Add, product, pair[1])?;
    let tail = b.get(shared, &[Index::Slice { start: Some(skip), stop: None, step: None }])?;
    let row = b.get(shared, &[Index::Int(3.into())])?;
    let loss = b.sum(tail, None, false)?;
    let gradient = b.grad(loss, late)?;
    b.finish(&[row, tail, gradient])
}

#[test]
fn the_dump_of_a_built_program_with_opaque_ops_reproduces_its_run() {
    assert_reproduced(&built().unwrap(), Options::default());
}

#[test]
fn the_options_and_the_users_rules_are_in_the_dump() {
    let program = "(input x float32 (64)) (output (trunc (exp (erf x))) (+ x 0))";
    let mut rules = Rules::default();
    rules.load("(rule mine (erf ?x) => ?x :exact true)").unwrap();
    let target = Target::default().mlx("0.32.5".parse().unwrap()).device(Device::Cpu);
    let target = target.avoid("fused_flip").unwrap();
    let options = Options::default().target(target).exact(true).budget(3).rules(rules);
    let python = assert_reproduced(&Program::parse(program).unwrap(), options);
    assert!(!python.contains("erf") && python.contains("avoids fused_flip"), "{python}");
}

#[test]
fn the_egraph_reads_back_with_costs_and_roots() {
    let folder = tempfile::tempdir().unwrap();
    let ran = run(restride().args(["opt", "-", "--dump"]).arg(folder.path()), PROGRAM);
    assert_eq!((ran.status, ran.stderr.as_str()), (0, ""));
    let dump = folder.path().join("0001");
    let files = ["egraph.json", "emitted.py", "emitted.rs", "extracted.sexp", "input.sexp"];
    assert_eq!(names_in(&dump), files);
    assert!(read(dump.join("extracted.sexp")).ends_with("(output (exp x))\n"));

    let egraph = EGraph::from_json_file(dump.join("egraph.json")).unwrap();
    let [root] = &egraph.root_eclasses[..] else { panic!("one output, one root") };
    assert_eq!(egraph.class_data[root].typ.as_deref(), Some("float32 (6)"));
    let node =
        |op: &str| egraph[root].nodes.iter().map(|id| &egraph[id]).find(|node| node.op == op);
    let (exp, flip) = (node("exp").unwrap(), node("flip :axis 0").unwrap());
    assert_eq!(egraph[&exp.children[0]].op, "input x");
    assert!(exp.cost > flip.cost && !exp.subsumed && flip.subsumed);
}

#[test]
fn calls_in_many_threads_and_processes_each_get_a_folder() {
    let folder = tempfile::tempdir().unwrap();
    let parent = &folder.path().join("not/there/yet");
    let source = |length: usize| format!("(input x float32 ({length})) (output (exp x))");
    thread::scope(|scope| {
        for k in 1..=4 {
            scope.spawn(move || {
                run(restride().args(["opt", "-"]).env("RESTRIDE_DUMP", parent), source(k))
            });
            let program = Program::parse(&source(4 + k)).unwrap();
            scope.spawn(move || optimize(&program, &Options::default().dump(parent)).unwrap());
        }
    });
    let inputs =
        names_in(parent).into_iter().map(|name| read(parent.join(name).join("input.sexp")));
    assert_eq!(inputs.collect::<BTreeSet<_>>().len(), 8);
}

#[test]
fn a_dump_that_cannot_be_written_only_warns() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let ran = run(restride().args(["opt", "-"]).env("RESTRIDE_DUMP", file.path()), PROGRAM);
    assert_eq!((ran.status, ran.stdout), (0, run(restride().args(["opt", "-"]), PROGRAM).stdout));
    assert!(ran.stderr.starts_with("warning: restride cannot dump to "), "{}", ran.stderr);
}

#[test]
fn the_input_survives_a_failure_and_repeats_it() {
    let folder = tempfile::tempdir().unwrap();
    // It takes the place of the only rule that lowers `trunc`.
    let mut rules = Rules::default();
    rules.load("(rule trunc-by-sign (sin ?x) => (sin ?x))").unwrap();
    let program = Program::parse("(input x float32 (6)) (output (trunc x))").unwrap();
    let error =
        optimize(&program, &Options::default().rules(rules).dump(folder.path())).unwrap_err();
    let dump = folder.path().join("0001");
    assert_eq!(read(dump.join("error.txt")), format!("{error}\n"));
    let again = repeat(&dump);
    assert!(again.status == 1 && again.stderr.contains(error.message()), "{}", again.stderr);
}
