use super::*;
use crate::check::audit::audit;
use crate::ir::{Binary, DType, Op, Type, Unary};
use crate::mlx::{Device, Hazard};

fn target(version: &str, device: &str) -> Target {
    Target::default().mlx(version.parse().unwrap()).device(device.parse().unwrap())
}

fn every_target() -> Vec<Target> {
    let versions = ["0.31.1", "0.31.2", "0.32.0", "0.32.5"];
    let devices = |version| ["cpu", "metal", "cuda"].map(|device| target(version, device));
    versions.into_iter().flat_map(devices).chain([Target::default()]).collect()
}

const INPUTS: &str = "(input x float32 (6)) (input z float32 (6)) (input m float32 (n 3 4))
    (input h float16 (6)) (input d float64 (6)) (input c complex64 (6))
    (input i int32 (6)) (input j int32 (6)) (input l int64 (6)) (input k int)";

fn plan(outputs: &str, target: &Target) -> Plan {
    let program = Program::parse(&format!("{INPUTS} (output {outputs})")).unwrap();
    lower(&program, target).unwrap()
}

fn found(plan: &Plan, target: &Target) -> Vec<Hazard> {
    let hazards = audit(plan, target).into_iter().map(|finding| finding.hazard);
    hazards.filter(|&hazard| hazard != Hazard::Tf32Product).collect()
}

fn avoided(plan: &Plan) -> Vec<Hazard> {
    plan.workarounds.iter().map(|workaround| workaround.hazard).collect()
}

fn count(plan: &Plan, wanted: fn(&Call) -> bool) -> usize {
    plan.steps.iter().filter(|step| wanted(&step.call)).count()
}

/// The `mx.contiguous` calls that are not of an argument, and so always copy.
fn copies(plan: &Plan) -> usize {
    let copied = plan.steps.iter().filter(|step| matches!(step.call, Call::Contiguous { .. }));
    copied.filter(|step| !matches!(plan.steps[step.operands[0]].call, Call::Input(_))).count()
}

/// A hazard, outputs that meet it, a target that has it, and one that does not.
const WORKAROUNDS: &[(Hazard, &str, [&str; 2], [&str; 2])] = &[
    (Hazard::FusedFlip, r#"(* 2 (get x "::-1"))"#, ["0.31.1", "cuda"], ["0.32.0", "cuda"]),
    (Hazard::FusedFlip, "(+ (* x z) z)", ["0.31.2", "metal"], ["0.31.2", "cpu"]),
    (Hazard::FusedFlip, r#"(exp (exp (get x "::k")))"#, ["0.31.2", "cuda"], ["0.31.2", "cpu"]),
    (Hazard::FusedFlip, r#"(exp (get (exp x) ":k"))"#, ["0.31.2", "cuda"], ["0.31.2", "cpu"]),
    (Hazard::ColumnSumFlipped, "(sum m :axis 1)", ["0.32.5", "metal"], ["0.32.5", "cuda"]),
    (
        Hazard::MatmulFlippedBatch,
        r#"(matmul m (get m ":, 0, :, None"))"#,
        ["0.32.5", "cuda"],
        ["0.32.5", "cpu"],
    ),
    (Hazard::TakeOfTranspose, r#"(get m ":, :, i")"#, ["0.31.2", "cpu"], ["0.32.0", "cpu"]),
    (Hazard::CumsumUnitAxis, "(cumsum m :axis 0)", ["0.32.1", "cpu"], ["0.32.2", "cpu"]),
    (
        Hazard::ExclusiveScanInPlace,
        "(cumsum (arange :start 0 :stop 40) :exclusive true)",
        ["0.32.5", "gpu"],
        ["0.32.5", "cpu"],
    ),
    (Hazard::ScanDropsNan, "(cummin x)", ["0.32.4", "cpu"], ["0.32.5", "cpu"]),
    (Hazard::HalfSortNan, "(argsort h)", ["0.31.1", "cpu"], ["0.31.2", "cpu"]),
    (Hazard::EmptySum, "(sum (transpose m) :axis (1 2))", ["0.32.4", "cpu"], ["0.32.5", "cpu"]),
    (Hazard::ConstDigits, "(* x 0.33333334)", ["0.32.2", "cpu"], ["0.32.3", "cpu"]),
    (Hazard::ConstNan, "(+ x nan)", ["0.31.2", "cpu"], ["0.32.0", "cpu"]),
    (
        Hazard::SameKernelOtherDtype,
        "(exp (astype h :dtype float32))",
        ["0.31.1", "cpu"],
        ["0.31.2", "cpu"],
    ),
    (Hazard::SameKernelOtherDtype, "(where (< i j) x z)", ["0.31.1", "cpu"], ["0.31.2", "cpu"]),
    (Hazard::SetDuplicates, r#"(set x "i" z)"#, ["0.32.5", "cuda"], ["0.32.5", "cpu"]),
    (Hazard::IncInt64, r#"(inc l "i" l)"#, ["0.32.5", "cuda"], ["0.32.5", "cpu"]),
    (Hazard::IncNegativeStop, r#"(inc x "1:" 1)"#, ["0.31.1", "cuda"], ["0.31.2", "cuda"]),
    (Hazard::IncBlock2d, r#"(inc m ":, 1:" 1)"#, ["0.31.2", "metal"], ["0.32.0", "metal"]),
    (Hazard::IntFloorDivide, "(// i 4)", ["0.32.2", "cpu"], ["0.32.3", "cpu"]),
    (Hazard::HalfRemainder, "(% h h)", ["0.32.0", "cpu"], ["0.32.1", "cpu"]),
    (Hazard::HalfSum, "(sum h)", ["0.32.2", "cpu"], ["0.32.3", "cpu"]),
    (Hazard::LongSum, "(sum m)", ["0.32.5", "cpu"], ["0.32.5", "cuda"]),
    (Hazard::ScalarOutput, "2.0", ["0.32.3", "cpu"], ["0.32.4", "cpu"]),
    (Hazard::ComplexToBool, "(astype c :dtype bool)", ["0.32.3", "cpu"], ["0.32.4", "cpu"]),
    (Hazard::Float64AsFloat32, "(sin d)", ["0.32.4", "cpu"], ["0.32.5", "cpu"]),
    (Hazard::Float64OnGpu, "(+ d d)", ["0.32.5", "cuda"], ["0.32.5", "cpu"]),
];

#[test]
fn a_workaround_is_made_only_where_it_is_needed_and_the_audit_misses_it() {
    for &(hazard, outputs, affected, clear) in WORKAROUNDS {
        let [affected, clear] = [affected, clear].map(|[version, device]| target(version, device));
        assert!(avoided(&plan(outputs, &affected)).contains(&hazard), "{hazard}: {outputs}");
        let lax = plan(outputs, &clear);
        assert!(!avoided(&lax).contains(&hazard), "{hazard}: {outputs}");
        assert!(found(&lax, &affected).contains(&hazard), "{hazard}: {outputs}");
    }
}

#[test]
fn lowering_leaves_the_audit_nothing_to_find() {
    let outputs: Vec<&str> = WORKAROUNDS.iter().map(|case| case.1).collect();
    let more = [
        "(mean (astype m :dtype uint16) :axis 0) (sum (astype m :dtype int32) :axis 0)",
        "(sum (transpose (astype m :dtype float64)) :axis 2)",
        r#"(scatter_set m (get m ":, 0, 0") (get i "0") (get j "0") :axis 1)"#,
        "(// (+ i 2) 22) (% (* i 2) 34) (* (% j 34) 25) (** (+ j 34) 22)",
        "(// x z) (% i j) (** i j) (sign h)",
        &outputs.join(" "),
    ];
    for target in every_target() {
        for outputs in outputs.iter().chain(&more) {
            assert_eq!(found(&plan(outputs, &target), &target), [], "{target}: {outputs}");
        }
    }
}

#[test]
fn the_audit_finds_constants_that_a_kernel_would_garble() {
    let newest = target("0.32.5", "cpu");
    for (outputs, hazard) in [
        ("(+ (* x 2) 34)", Hazard::ConstDigitsRunTogether),
        ("(* x -0.0)", Hazard::ConstNegativeZero),
    ] {
        let program = Program::parse(&format!("{INPUTS} (output {outputs})")).unwrap();
        let schedule = Schedule::of(&program.graph, &program.roots(), &newest, None).unwrap();
        assert_eq!(found(&Plan::unprotected(&program, schedule.calls), &newest), [hazard]);
        assert_eq!(avoided(&plan(outputs, &newest)), [hazard]);
    }
}

#[test]
fn a_hidden_constant_is_too_large_for_the_host_memory_of_cuda() {
    let python = |device| crate::back::emit::python(&plan("(* x -0.0)", &target("0.32.5", device)));
    assert!(
        python("cuda").contains("mx.array([-0.0, -0.0, -0.0], mx.float32)"),
        "{}",
        python("cuda")
    );
    assert!(python("cpu").contains("mx.contiguous(mx.array(-0.0, mx.float32))"));
}

#[test]
fn sound_constants_stay_in_the_kernel() {
    for outputs in ["(+ (* x 0.5) -7)", "(/ x 1000)", "(* x 23) (+ z 0.125)"] {
        assert_eq!(avoided(&plan(outputs, &Target::default().device(Device::Cpu))), []);
    }
    assert_eq!(copies(&plan("(+ (* x 23) 0.125)", &target("0.31.1", "cpu"))), 0);
}

#[test]
fn only_a_reversed_view_that_reaches_a_fused_kernel_is_copied_and_only_once() {
    let cases = [
        (r#"(exp (get x "::-1"))"#, 0),
        (r#"(get (* 2 x) "::-1")"#, 0),
        (r#"(inc z "::-1" (get x "::-1"))"#, 0),
        (r#"(inc z "::-1" x)"#, 0),
        (r#"(inc z "::2" (* 2 (get x "::2")))"#, 0),
        (r#"(* 2 (cumsum (get x "::-1") :axis 0))"#, 0),
        (r#"(* 2 (get x "::-1")) (+ 3 (reshape (get x "::-1") :shape (2 3)))"#, 1),
    ];
    for (outputs, wanted) in cases {
        assert_eq!(copies(&plan(outputs, &target("0.31.1", "cuda"))), wanted, "{outputs}");
    }
}

#[test]
fn a_product_with_one_matrix_reads_its_operands_as_they_are() {
    let outputs = r#"(matmul m (transpose (get m "0"))) (matmul m (get x ":4"))"#;
    assert!(
        !avoided(&plan(outputs, &target("0.32.5", "cuda"))).contains(&Hazard::MatmulFlippedBatch)
    );
}

#[test]
fn a_host_function_is_spared_only_the_flips_of_the_program() {
    let host =
        |x: &str| format!(r#"(opaque {x} :host "f" :results ((float32 (n 3 4))) :result 0)"#);
    for device in ["cuda", "metal"] {
        let contiguous = |outputs: &str| {
            let plan = plan(outputs, &target("0.32.5", device));
            count(&plan, |call| matches!(call, Call::Contiguous { .. }))
        };
        assert_eq!(contiguous(&host(&host("m"))), 0);
        assert_eq!(contiguous(&host(r#"(get m "::-1")"#)), 1);
    }
}

#[test]
fn operands_are_broadcast_by_mlx() {
    let plan = plan(r#"(+ (* m (get x ":4")) (ones_like m)) (set m ":, 1" 7)"#, &Target::default());
    assert_eq!(count(&plan, |call| matches!(call, Call::Broadcast | Call::Full)), 0);
}

#[test]
fn an_op_that_the_target_lacks_is_an_error() {
    let program = Program::parse("(input x float32 (2)) (output (trunc x))").unwrap();
    let error = lower(&program, &target("0.31.2", "cpu")).unwrap_err();
    assert_eq!(error.message(), "MLX 0.31.2 on cpu has no `trunc`");
}

/// Elementwise graphs with sharing, deep and wide enough to reach the limits of `mx.compile`.
#[test]
fn random_kernels_pass_the_audit() {
    let mut random = fastrand::Rng::with_seed(1);
    let numbers = ["2", "0.5", "34", "-23", "0.125", "-0.0", "0.33333334", "nan"];
    for _ in 0..150 {
        let mut names: Vec<String> = (0..4).map(|k| format!("x{k}")).collect();
        let mut text = String::from(
            "(input x0 float32 (n)) (input x1 float32 (n)) (input x2 float32 (1)) (input x3 float32 ())",
        );
        let reach = random.usize(1..6);
        for k in 0..random.usize(1..40) {
            let mut pick = || match random.u8(..6) {
                0 => names[random.usize(..4)].clone(),
                _ => names[random.usize(names.len().saturating_sub(reach)..names.len())].clone(),
            };
            let (a, b, number) = (pick(), pick(), numbers[random.usize(..numbers.len())]);
            let expression = match random.u8(..11) {
                0..3 => format!("(* {a} {number})"),
                3 | 4 => format!("(+ {a} {b})"),
                5 => format!("(where (< {a} {b}) {a} {number})"),
                6 => format!("(astype (astype {a} :dtype float16) :dtype float32)"),
                7 => format!(r#"(get (+ {a} x0) "::-1")"#),
                8 => format!("(sum (+ {a} x1) :axis 0 :keepdims true)"),
                9 => format!(r#"(set (+ {a} x1) ":1" {number})"#),
                _ => format!(r#"(inc (+ {a} x0) ":2" (get (+ {b} x0) ":2"))"#),
            };
            text += &format!("\n(let v{k} {expression})");
            names.push(format!("v{k}"));
        }
        text +=
            &format!("(output {} {})", names[names.len() - 1], names[random.usize(..names.len())]);
        let program = Program::parse(&text).unwrap();
        for target in [Target::default(), target("0.31.2", "cuda"), target("0.32.5", "cpu")] {
            let plan = lower(&program, &target).unwrap();
            if let Some(finding) = audit(&plan, &target).first() {
                let (python, lines) = crate::back::emit::python_with_lines(&plan);
                let line = python.lines().nth(lines[finding.step] - 1).unwrap();
                panic!("{finding}\n{line}\n{python}");
            }
        }
    }
}

/// Integer graphs with sharing. Some are wide enough to exhaust Metal's buffers.
#[test]
fn random_integer_kernels_pass_the_audit() {
    let mut random = fastrand::Rng::with_seed(2);
    let lax = target("0.32.5", "cuda").avoid("no_signed_overflow").unwrap();
    let mut met = Vec::new();
    for _ in 0..60 {
        let mut names: Vec<String> = (0..random.usize(2..70)).map(|k| format!("x{k}")).collect();
        let input =
            |name: &String| format!("(input {name} int32 ({}))", ["n", "1", ""][random.usize(..3)]);
        let mut text = names.iter().map(input).collect::<Vec<_>>().join(" ");
        // The oldest two are combined, which makes a wide tree, or else the newest, for a chain.
        for k in 0.. {
            let [a, b] =
                [0, 1].map(|_| names.remove(if names.len() < 8 { names.len() - 1 } else { 0 }));
            let number = random.i32(-40..40);
            let expression = match random.u8(..24) {
                0 => format!("(where (< {a} {b}) {a} {number})"),
                1 => format!("(maximum (abs {a}) (* {b} {number}))"),
                2 => format!("(// {a} {b})"),
                3 => format!("(+ (astype (astype {a} :dtype uint32) :dtype int32) {b})"),
                4 => format!("(- (astype (astype {a} :dtype int64) :dtype int32) {b})"),
                5 => format!("(** (+ {a} x0) {b})"),
                _ => format!("(+ {a} {b})"),
            };
            text += &format!("\n(let v{k} {expression})");
            names.push(format!("v{k}"));
            if let [last] = &names[..] {
                text += &format!("(output {last} v{})", random.usize(..=k));
                break;
            }
        }
        let program = Program::parse(&text).unwrap();
        let metal = target("0.32.5", "metal");
        met.extend(found(&lower(&program, &lax).unwrap(), &metal));
        for target in [Target::default(), metal] {
            assert_eq!(found(&lower(&program, &target).unwrap(), &target), [], "{text}");
        }
    }
    assert!(met.contains(&Hazard::SignedOverflow) && met.contains(&Hazard::KernelBuffers));
}

#[test]
fn a_long_chain_needs_no_deep_stack() {
    let mut program = Program::parse("(input x float32 (4)) (output x)").unwrap();
    let mut value = program.outputs[0];
    let ty = Type::new(DType::Float32, [4]);
    for k in 0..50_000 {
        value = match k % 2 {
            0 => program.graph.push_typed(Op::Unary(Unary::Sin), &[value], ty.clone()),
            _ => program.graph.push_typed(Op::Binary(Binary::Add), &[value, value], ty.clone()),
        };
    }
    program.outputs = vec![value];
    let plan = lower(&program, &Target::default()).unwrap();
    assert_eq!(found(&plan, &Target::default()), []);
    assert!(crate::back::emit::python(&plan).lines().count() > 25_000);
}
