//! What of `restride run` and the Rust output needs no MLX. The rest is in tests/run/.

use restride::{Builder, DType, Opaque, Options, Type, optimize};

use crate::cli::{restride, run};

const PROGRAM: &str = r#"(input k int) (output (get (arange :stop 5) "k:"))"#;

#[test]
fn the_interpreter_runs_in_every_build() {
    let ran = run(restride().args(["run", "-", "k=-2", "--reference"]), PROGRAM);
    assert_eq!((ran.status, &*ran.stdout), (0, "output0: int32 (2)\n[3, 4]\n"), "{}", ran.stderr);
}

#[test]
fn run_uses_mlx_or_says_how_to_get_it() {
    let ran = run(restride().args(["run", "-", "k=-2"]), PROGRAM);
    if cfg!(feature = "mlx") {
        assert_eq!((ran.status, &*ran.stdout), (0, "output0: int32 (2)\n[3, 4]\n"));
    } else {
        assert_eq!((ran.status, &*ran.stdout), (1, ""));
        assert!(ran.stderr.contains("--features mlx"), "{}", ran.stderr);
    }
}

#[test]
fn rust_output_refuses_an_opaque_op() {
    let (mut builder, ty) = (Builder::new(), Type::new(DType::Float32, [3]));
    let x = builder.input("x", ty.clone()).unwrap();
    let results = builder.opaque(Opaque::host("mystery", vec![ty]), &[x]).unwrap();
    let optimized = optimize(&builder.finish(&results).unwrap(), &Options::default()).unwrap();
    let error = optimized.rust().unwrap_err();
    assert!(error.message().contains("opaque op `mystery`"), "{error}");
}
