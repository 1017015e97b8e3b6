//! `restride check` and `--avoid`. tests/hazards holds both to real MLX.

use restride::{Options, Program, Target, optimize};
use serde_json::Value as Json;

use crate::cli::{Ran, restride, run};

const INPUTS: &str = "(input x float32 (6)) (input z float32 (6)) (input v float32 (3))
(input m float32 (2 2 3)) (input u float32 (2 2)) (input one float32 (1)) (input e float32 (0 2))
(input rows float32 (3 80)) (input tall float32 (2 1024 16)) (input wide float32 (1 7))
(input w float32 (n)) (input h float16 (300)) (input d float64 (6)) (input c complex64 (6))
(input i int32 (2)) (input j int32 (2)) (input l int64 (2)) (input s int16 (2))
(input cube float16 (2 2 3)) (input a int) (input b int)";

fn check(program: &str, flags: &str) -> Ran {
    run(restride().args(["check", "-"]).args(flags.split_whitespace()), program)
}

/// `machine` is a release and a device.
fn found(outputs: &str, machine: &str) -> Vec<String> {
    let (release, device) = machine.split_once(' ').unwrap();
    let flags = format!("--mlx {release} --device {device} --format json");
    let program = format!(
        "{INPUTS} (let mask (> x 3)) (let same (array :values (0 1 0)))
        (let both (array :values (1 0))) (let all (arange :stop n)) (let k (astype v :dtype int32))
        (output {outputs})"
    );
    let ran = check(&program, &flags);
    let report: Json = serde_json::from_str(&ran.stdout).expect(&ran.stderr);
    let findings = report["findings"].as_array().unwrap();
    assert_eq!(ran.status, i32::from(!findings.is_empty()));
    let mut names: Vec<_> = findings.iter().map(|f| f["hazard"].as_str().unwrap().into()).collect();
    names.dedup();
    names
}

#[test]
fn each_hazard_is_flagged_and_its_twin_is_not() {
    let mut misjudged = Vec::new();
    for record in include_str!("hazards/twins.txt").split("\n\n").skip(1) {
        let mut lines = record.lines();
        let (hazard, machines) = lines.next().unwrap().split_once(" on ").unwrap();
        let mut machines = machines.split(", not on ");
        let (affected, clear) = (machines.next().unwrap(), machines.collect::<Vec<_>>());
        for line in lines {
            let (verdict, outputs) = line.trim().split_once(' ').unwrap();
            let mut cases = vec![(affected, if verdict == "bad" { vec![hazard] } else { vec![] })];
            cases.extend(clear.iter().filter(|_| verdict == "bad").map(|&other| (other, vec![])));
            for (machine, wanted) in cases {
                let found = found(outputs, machine);
                if found != wanted {
                    misjudged.push(format!("{outputs} on {machine}: {found:?}, not {wanted:?}"));
                }
            }
        }
    }
    assert!(misjudged.is_empty(), "{}", misjudged.join("\n"));
}

#[test]
fn a_kernel_with_too_many_arrays_is_flagged_for_metal() {
    let program = |leaves: usize| {
        let names: Vec<String> = (0..leaves + 5).map(|k| format!("x{k}")).collect();
        let mut terms = names[..leaves].to_vec();
        while terms.len() > 1 {
            terms = terms.chunks(2).map(|pair| format!("(+ {})", pair.join(" "))).collect();
        }
        let total = names[leaves..].iter().fold(terms.remove(0), |a, b| format!("(+ {a} {b})"));
        let inputs: Vec<_> = names.iter().map(|x| format!("(input {x} float32 (2))")).collect();
        format!("{} (output {total})", inputs.join(" "))
    };
    assert!(check(&program(32), "--device metal").stdout.contains("error[kernel_buffers]"));
    assert_eq!(check(&program(32), "--mlx 0.32.5 --device cuda").status, 0);
    assert_eq!(check(&program(16), "--device metal").status, 0);
}

const REVERSED: &str = "(input x float32 (6))\n(let r (get x \"::-1\"))\n(output (* 2\n  r))";

#[test]
fn a_finding_is_a_diagnostic() {
    let ran = check(REVERSED, "--mlx 0.31.1 --device gpu");
    assert_eq!(ran.status, 1);
    let parts = [
        "error[fused_flip]: a fused elementwise kernel",
        "--> <stdin>:3:9",
        "before 0.32.0; on gpu",
        "mlx#3716",
        "the safe form: flip after the arithmetic",
        "note: this view has a negative stride\n --> <stdin>:2:8",
    ];
    parts.iter().for_each(|part| assert!(ran.stdout.contains(part), "{part}\n{}", ran.stdout));
    assert!(ran.stderr.contains("meets 1 hazard with MLX 0.31.1 on gpu"));

    let statuses = ["", "--device cpu", "--mlx 0.32.5", "--mlx 0.32.5 --avoid fused_flip"];
    assert_eq!(statuses.map(|flags| check(REVERSED, flags).status), [1, 0, 0, 1]);
    assert_eq!(check(REVERSED, "--avoid nothing").status, 2);
    assert!(check("(output y)", "").stderr.contains("unknown name `y`"));
}

#[test]
fn json_has_the_positions_that_an_editor_needs() {
    let report: Json = serde_json::from_str(&check(REVERSED, "--format json").stdout).unwrap();
    let finding = &report["findings"][0];
    let keys = ["line", "column", "end_line", "end_column", "start", "end"];
    assert_eq!(keys.map(|key| finding["span"][key].as_u64().unwrap()), [3, 9, 4, 5, 53, 62]);
    assert_eq!(finding["related"]["span"]["line"], 2);
    assert_eq!(finding["fixed"], "0.32.0");
}

/// The hazards whose workaround depends on the target, and a release and device that lack each.
#[test]
fn forcing_a_hazard_changes_the_code() {
    let cases = [
        ("fused_flip", "(+ (* x z) z)", "cuda"),
        ("row_sum_flipped", "(sum rows :axis 1)", "cuda"),
        ("column_sum_flipped", "(sum tall :axis 1)", "cuda"),
        ("take_of_transpose", r#"(get m ":, :, i")"#, "cpu"),
        ("cumsum_unit_axis", "(cumsum w :axis 0)", "cpu"),
        ("const_digits", "(* x 0.33333334)", "cpu"),
        ("const_nan", "(+ x nan)", "cpu"),
        ("same_kernel_other_dtype", "(exp (astype h :dtype float32))", "cpu"),
        ("empty_kernel", "(* 2 w)", "cpu"),
        ("set_duplicates", r#"(set l "i" j) (set v "i" (get x ":2"))"#, "cpu"),
        ("inc_int64", r#"(inc l "i" l)"#, "cpu"),
        ("inc_negative_stop", r#"(inc x "1:3" (get z ":2"))"#, "cuda"),
        ("inc_block_2d", r#"(inc tall ":, 1:3" (get tall ":, :2"))"#, "cuda"),
        ("trunc_builtin", "(trunc x)", "cpu"),
        ("int_floor_divide", "(// i 4)", "cpu"),
        ("half_remainder", "(% h (exp h))", "cpu"),
        ("scan_drops_nan", "(cummax x)", "cpu"),
        ("half_sum", "(sum h)", "cpu"),
        ("long_sum", "(sum w)", "cuda"),
        ("scalar_output", "2.0", "cpu"),
        ("complex_to_bool", "(astype c :dtype bool)", "cpu"),
        ("float64_as_float32", "(sin d)", "cpu"),
        ("float64_on_gpu", "(exp d)", "cpu"),
    ];
    for (hazard, outputs, device) in cases {
        let program = Program::parse(&format!("{INPUTS} (output {outputs})")).unwrap();
        let newest = Target::default().mlx("0.32.5".parse().unwrap());
        let lax = newest.device(device.parse().unwrap());
        let [lax, forced] = [lax.clone(), lax.avoid(hazard).unwrap()].map(|target| {
            let optimized = optimize(&program, &Options::default().target(target)).unwrap();
            let code = optimized.python().unwrap();
            let body = code.lines().skip_while(|line| !line.starts_with("import"));
            body.map(|line| line.split("  #").next().unwrap().to_owned()).collect::<Vec<_>>()
        });
        assert_ne!(lax, forced, "{hazard}");
    }
}

#[test]
fn a_workaround_that_costs_time_can_be_declined() {
    let program = format!("{INPUTS} (output (sum w) (> (+ i 1) j))");
    let avoids = |flags: &[&str]| {
        let code = run(restride().args(["opt", "-"]).args(flags), &program).stdout;
        ["long_sum", "signed_overflow"].map(|hazard| code.contains(hazard))
    };
    assert_eq!(avoids(&[]), [true, true]);
    assert_eq!(avoids(&["--avoid", "no_long_sum"]), [false, true]);
    assert_eq!(avoids(&["--avoid", "long_sum,no_long_sum,no_signed_overflow"]), [true, false]);
    assert_eq!(check("(output 1)", "--avoid no_fused_flip").status, 2);
}

#[test]
fn avoid_takes_lists_and_repeats() {
    let flags = "opt - --mlx 0.32.5 --device cpu --avoid half_sum,int_divmod --avoid const_nan";
    let program = format!("{INPUTS} (output (sum h) (// i 4) (+ x nan))");
    let code = run(restride().args(flags.split(' ')), program).stdout;
    for hazard in ["half_sum", "int_floor_divide", "const_nan"] {
        assert!(code.contains(&format!("avoids {hazard}")), "{code}");
    }
}
