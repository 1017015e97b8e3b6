//! Where generated kernels begin and end, and how the reports show them.

use std::ffi::c_void;
use std::fs;

use restride::{CpuKernel, Device, Options, Program, Target, Type, explain, optimize};
use serde_json::Value;

const DEVICES: [Device; 2] = [Device::Cpu, Device::Cuda];

const STENCIL: &str = r#"(input x float32 (512 512))
    (output (- (roll x :shift 1 :axis 0) (pad (get x ":, 1:") :width ((0 0) (0 1)))))"#;

fn options(device: Device) -> Options {
    Options::default().target(Target::default().device(device)).kernels(true)
}

/// The tasks that do work: a generated kernel as the reasons for its ends, any other as its kind.
fn tasks(source: &str, options: &Options) -> Vec<String> {
    let optimized = optimize(&Program::parse(source).unwrap(), options).unwrap();
    let json: Value = serde_json::from_str(&optimized.json()).unwrap();
    let list = |value: &Value| value.as_array().unwrap().clone();
    let mut tasks: Vec<String> =
        list(&json["tasks"]).iter().map(|task| task["kind"].to_string()).collect();
    for kernel in list(&json["generated"]) {
        let reasons: Vec<String> =
            list(&kernel["endings"]).iter().map(|x| x["reason"].to_string()).collect();
        tasks[kernel["task"].as_u64().unwrap() as usize] = reasons.join(" ");
    }
    tasks
        .iter()
        .map(|task| task.replace('"', ""))
        .filter(|task| task != "data" && task != "view")
        .collect()
}

#[test]
fn a_kernel_ends_at_an_output_a_call_or_a_value_that_is_dear_to_recompute() {
    const OUTPUT: &str = "It is an output.";
    let cases: [(&str, &[&str]); 5] = [
        (STENCIL, &[OUTPUT]),
        (
            "(input x float32 (512 512)) (output (+ x (flip x)) (* x (roll x :shift 1 :axis 1)))",
            &["It is an output. It is an output."],
        ),
        (
            "(input x float32 (512 512)) (output (cumsum (+ x (roll x :shift 1 :axis 1)) :axis 0))",
            &["It goes to `cumsum` (%3), which MLX runs.", "library_call"],
        ),
        (
            "(input x float32 (8192 1024)) (input a float32 (1024)) (output (* x (cos (exp a))))",
            &["To compute it at each use would cost more than to store it.", OUTPUT],
        ),
        // One op on a small array is not worth a build.
        ("(input x float32 (8)) (output (exp x))", &["kernel"]),
    ];
    for device in DEVICES {
        for (source, wanted) in cases {
            assert_eq!(tasks(source, &options(device)), wanted, "{source} on {device}");
        }
    }
}

/// How many tasks of each kind do work, as generated kernels and others.
fn counts(source: &str, device: Device) -> (usize, usize) {
    let tasks = tasks(source, &options(device));
    let generated = tasks.iter().filter(|task| task.ends_with('.')).count();
    (generated, tasks.len() - generated)
}

#[test]
fn reductions_scatters_and_short_sections_join_kernels() {
    const X: &str =
        "(input x float32 (2048 512)) (input g float32 (2048 512)) (input i int32 (2048))";
    let updates: String = (0..6).map(|k| format!("(input p{k} float32 ({}))", 10 << k)).collect();
    let cases = [
        // A norm and its gradient, with the sum that goes before them.
        (
            "(let h (+ x g)) (let c (- h (mean h :axis 1 :keepdims true)))
             (let y (* c (rsqrt (mean (square c) :axis 1 :keepdims true))))
             (output h y (grad (sum (* y g)) h))"
                .to_owned(),
            (1, 0),
        ),
        // Two stages, each for both sums.
        ("(output (sum (* x g) :axis 0) (sum (square x) :axis 0))".to_owned(), (2, 0)),
        (r#"(output (inc (zeros_like x) "i" (* (get x "i") g)))"#.to_owned(), (1, 0)),
        (
            format!("{updates} (output (* p0 2) (* p1 3) (* p2 4) (* p3 5) (* p4 6) (* p5 7))"),
            (1, 0),
        ),
        // The kernel writes the layout that the product needs.
        (r#"(output (matmul (get (exp x) ":, ::2") (get g ":256")))"#.to_owned(), (1, 1)),
    ];
    for device in DEVICES {
        for (body, wanted) in &cases[..] {
            assert_eq!(counts(&format!("{X} {body}"), device), *wanted, "{body} on {device}");
        }
    }
}

#[test]
fn scatters_and_a_sum_share_one_pass_on_a_cpu() {
    for length in [1_000_000, 1_000_003] {
        let source = format!(
            r#"(input a float32 (40)) (input b float32 (40 7)) (input x float32 ({length}))
            (input i int32 ({length})) (input j int32 ({length}))
            (let loss (sum (square (+ (get a "i") (* (get b "i, j") x)))))
            (output loss (* 2 (cumsum (grad loss a) :axis 0)) (grad loss b))"#
        );
        let optimized = optimize(&Program::parse(&source).unwrap(), &options(Device::Cpu)).unwrap();
        let is_long = |ty: &Type| ty.to_string().contains(&length.to_string());
        let kernels = optimized.kernels();
        let passes: Vec<_> = kernels.iter().filter(|x| x.operands().iter().any(is_long)).collect();
        assert_eq!(passes.iter().map(|pass| pass.results().len()).collect::<Vec<_>>(), [3]);
    }
}

#[test]
fn a_long_chain_is_cut_into_kernels_that_are_built_once() {
    let steps = (0..3000).map(|k| format!("(let x{} (* (+ x{k} y) y))", k + 1));
    let steps: String = steps.collect();
    let source = format!("(input x0 float32 (64)) (input y float32 (64)) {steps} (output x3000)");
    let tasks = tasks(&source, &options(Device::Cpu));
    assert_eq!(tasks.len(), 15);
    assert!(tasks[0].contains("no room"), "{}", tasks[0]);
    let optimized = optimize(&Program::parse(&source).unwrap(), &options(Device::Cpu)).unwrap();
    // The first takes its two operands in the other order.
    assert_eq!(optimized.kernels().len(), 2);
}

#[test]
fn a_concatenation_of_more_arrays_than_a_kernel_takes_needs_no_copy_for_each() {
    let inputs = |n| (0..130).map(|k| format!("(input x{k} float32 (4 {n}))")).collect::<String>();
    let names: String = (0..130).map(|k| format!("x{k} ")).collect();
    for device in [Device::Cpu, Device::Cuda, Device::Metal] {
        let stacked = |n| counts(&format!("{} (output (stack {names}))", inputs(n)), device);
        let (generated, others) = stacked(8);
        assert!(generated <= 10 && others == 0, "{generated} and {others} on {device}");
        // Large pieces are copied only once.
        assert_eq!(stacked(1 << 16), (0, 1));
    }
}

#[test]
fn a_batch_of_cuda_launches_ends_when_it_holds_much_that_nothing_will_read() {
    let ends = |rows: usize, layers: usize, device| {
        let layer = |k: usize| {
            let y = format!("(matmul (+ x{k} y{k}) w)");
            format!("(let x{0} (tanh (flip {y}))) (let y{0} (matmul (exp (flip {y})) w))", k + 1)
        };
        let layers_text: String = (0..layers).map(layer).collect();
        let source = format!(
            "(input x0 float32 ({rows} 256)) (input y0 float32 ({rows} 256))
             (input w float32 (256 256)) {layers_text} (output x{layers} y{layers})"
        );
        let optimized = optimize(&Program::parse(&source).unwrap(), &options(device)).unwrap();
        let python = optimized.python().unwrap();
        // A kernel with two results is still launched once.
        assert_eq!(python.matches("_kernel[").count(), counts(&source, device).0);
        python.matches("_kernels.end_batch(").count()
    };
    // A layer leaves four arrays, here of 16 MiB each.
    assert_eq!(ends(1 << 14, 21, Device::Cuda), 10);
    assert_eq!(ends(1 << 8, 21, Device::Cuda), 0);
    assert_eq!(ends(1 << 14, 21, Device::Cpu) + ends(1 << 14, 21, Device::Metal), 0);
}

#[test]
fn a_kernel_is_short_by_its_points_and_not_by_its_arrays() {
    for (length, is_short) in [(64, true), (2048, false)] {
        let source = format!(
            r#"(input x float32 ({length})) (output (sum (exp (- (get x ":, None") x)) :axis 1))"#
        );
        let optimized = optimize(&Program::parse(&source).unwrap(), &options(Device::Cpu)).unwrap();
        assert_eq!(optimized.kernels()[0].source().contains("_is_short"), is_short);
    }
}

#[test]
fn exact_leaves_functions_to_mlx() {
    let source = "(input x float32 (512)) (output (exp (+ x (roll x :shift 1))))";
    let tasks = tasks(source, &options(Device::Cpu).exact(true));
    assert!(tasks[0].contains("`exp`") && tasks[1..] == ["kernel"], "{tasks:?}");
}

#[test]
fn kernels_need_one_kind_of_device() {
    let program = Program::parse(STENCIL).unwrap();
    for options in [Options::default().kernels(true), options(Device::Gpu)] {
        assert!(optimize(&program, &options).unwrap_err().message().contains("cpu, cuda or metal"));
    }
}

#[test]
fn rust_output_refuses_the_kernels_that_it_cannot_call() {
    let refusal = |source, options: Options| {
        optimize(&Program::parse(source).unwrap(), &options).unwrap().rust().unwrap_err()
    };
    let symbolic = "(input x float32 (n)) (output (+ x (roll x :shift 1)))";
    assert!(refusal(STENCIL, options(Device::Cpu)).message().contains("on the CPU"));
    assert!(refusal(STENCIL, options(Device::Cuda).exact(true)).message().contains("no exact"));
    assert!(refusal(symbolic, options(Device::Metal)).message().contains("sizes that are numbers"));
}

#[test]
fn no_kernel_for_metal_has_more_than_31_buffers() {
    let inputs: String = (0..90).map(|k| format!("(input x{k} float32 (40 40))")).collect();
    let each = |form: fn(usize) -> String| (0..90).map(form).collect::<Vec<_>>().join(" ");
    let joined = |ks: std::ops::Range<usize>| {
        format!("(concatenate {})", ks.map(|k| format!("x{k} ")).collect::<String>())
    };
    let sum = (0..90).fold("1".to_owned(), |sum, k| format!("(+ {sum} (flip x{k}))"));
    for outputs in [
        sum,
        format!("(+ {} {})", joined(0..30), joined(30..60)),
        each(|k| format!("(* (roll x0 :shift 1) {})", k + 2)),
        each(|k| format!("(exp (roll x{k} :shift 1))")),
        each(|k| format!("(sum (* x0 x{k}) :axis 1)")),
    ] {
        let program = Program::parse(&format!("{inputs} (output {outputs})")).unwrap();
        let optimized = optimize(&program, &options(Device::Metal)).unwrap();
        let buffers = optimized.kernels().iter().map(|x| x.operands().len() + x.results().len());
        assert!(buffers.max().is_some_and(|most| most <= 31), "{outputs}");
    }
}

#[test]
fn the_reports_and_the_dump_have_the_source() {
    let program = Program::parse(STENCIL).unwrap();
    for (device, file) in DEVICES.into_iter().zip(["kernel-0.c", "kernel-0.cu"]) {
        let explanation = explain(&program, &options(device)).unwrap();
        let [kernel] = explanation.optimized().kernels() else { panic!("not one kernel") };
        let text = explanation.to_string();
        assert!(
            kernel.source().lines().all(|line| text.contains(line)) && text.contains("an output")
        );
        assert!(explanation.html().contains(kernel.name()));

        let folder = tempfile::tempdir().unwrap();
        optimize(&program, &options(device).dump(folder.path())).unwrap();
        let read = |name| fs::read_to_string(folder.path().join("0001").join(name)).unwrap();
        assert_eq!(read(file), kernel.source());
        assert!(read("schedule.json").contains("an output"));
        assert!(read("input.sexp").contains("--kernels"));
    }
}

#[test]
fn a_rust_host_can_build_a_kernel_and_call_it() {
    let program =
        Program::parse("(input x int32 (4)) (output (+ (+ x (flip x)) (roll x :shift 1)))");
    let optimized = optimize(&program.unwrap(), &options(Device::Cpu)).unwrap();
    let built = CpuKernel::build(optimized.kernels()).unwrap();
    let (mut x, mut y) = ([1, 20, 300, 4000], [0; 4]);
    // SAFETY: the kernel has one operand and one result, each of four `int32`.
    unsafe { built[0].call(&[x.as_mut_ptr().cast::<c_void>(), y.as_mut_ptr().cast()]) };
    assert_eq!(y, [8001, 321, 340, 4301]);
}

#[test]
fn a_slice_or_a_gather_stays_after_an_op_that_mlx_runs_faster_whole() {
    let inputs = "(input x float32 (1024 2048)) (input i int32 (200))
        (input a float32 (1 2048)) (input w float32 (2048 4096)) (input j int32 (600))";
    for (output, first) in [
        (r#"(get (sum x :axis 0) "::2")"#, "(sum x"),
        (r#"(get (sum x :axis 0) "i")"#, "(sum x"),
        (r#"(get (cumsum x :axis 0) ":, ::2")"#, "(cumsum x"),
        (r#"(get (matmul a w) ":, j")"#, "(matmul a w)"),
    ] {
        let program = Program::parse(&format!("{inputs} (output {output})")).unwrap();
        let optimized = optimize(&program, &options(Device::Cpu).kernels(false)).unwrap();
        assert!(optimized.program().to_string().contains(first), "{}", optimized.program());
    }
}

#[test]
fn a_batch_that_is_part_of_a_larger_array_is_not_copied_for_a_product() {
    let source = "(input a float32 (64 256 64)) (input b float32 (64 64 256))
        (output (exp (flip (matmul a b))))";
    let guard = |version: &str| {
        let target = Target::default().device(Device::Cuda).mlx(version.parse().unwrap());
        let options = options(Device::Cuda).target(target);
        let optimized = optimize(&Program::parse(source).unwrap(), &options).unwrap();
        let python = optimized.python().unwrap();
        (python.contains("mx.as_strided(b,"), python.contains("mx.contiguous(b,"))
    };
    assert_eq!(guard("0.32.5"), (true, false));
    // It has the hazard strided_of_view.
    assert_eq!(guard("0.32.4"), (false, true));
}
