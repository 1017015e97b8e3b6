"""`--emit rust` compiles without a warning and gives the known answers, in one rustc run."""

import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from harness.check import RESTRIDE, Refused, compare, emit
from harness.mlx_process import ROOT
from programs import COMPILED, RANDOM, iota, known

GUARDED = """
(input x float32 (n 2))
(input y float32 (n))
(input i int32 (m))
(input k int)
(output (get x "k") (get y "i"))
"""
GOOD_CALL = [iota(3, 2), iota(3), np.array([2, -3], "int32"), -1]
TRIALS = COMPILED | RANDOM
TRIALS["guarded"] = known(GUARDED, lambda x, y, i, k: (x[k], y[i]), [GOOD_CALL])
TRIALS["squared_length"] = known(
    "(input x int8 (n)) (output (reshape (broadcast_to x :shape (n n)) :shape (-1)))",
    lambda x: [np.tile(x, len(x))],
    [[iota(2, dtype="int8")]],
)
SCATTER_AND_NORM = """
(input x float32 (600 64))
(input i int32 (600))
(output (inc (zeros_like x) "i" (exp x)) (/ x (sum x :axis 1 :keepdims true)))
"""
GPU_TRIALS = dict.fromkeys(
    ["metal", "cuda"],
    known(SCATTER_AND_NORM, lambda x, i: [], [[iota(600, 64), iota(600, dtype="int32")]]),
)


def module(name, trial):
    """Every other one is for the MLX that it runs on, and the rest for any."""
    if name in GPU_TRIALS:
        return emit(trial.text, "--emit", "rust", "--kernels", "--device", name)
    flags = ["--exact"] * trial.exact + ["--check-bounds"] * (name == "guarded")
    if list(TRIALS).index(name) % 2:
        flags += ["--mlx", "0.32.2", "--device", "cpu"]
    return emit(trial.text, "--emit", "rust", *flags)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Holds each module that restride emits, and the program `driver`, which has them all."""
    folder = tmp_path_factory.mktemp("rust")
    entries = []
    for name, trial in (TRIALS | GPU_TRIALS).items():
        try:
            (folder / f"{name}.rs").write_text(module(name, trial), "utf-8")
        except Refused as error:
            (folder / f"{name}.error").write_text(str(error), "utf-8")
            continue
        readers = ["integer" if isinstance(x, int) else "array" for x, _ in trial.arguments[0]]
        entries.append(f"{name}({', '.join(readers)});\n")
    driver = Path(__file__).with_name("driver.rs").read_text()
    (folder / "driver.rs").write_text(f"{driver}modules! {{\n{''.join(entries)}}}\n")

    # The crates that Cargo built for the binary under test.
    built = Path(RESTRIDE).parent / "deps"
    links = [f"-Ldependency={built}", f"-Lnative={ROOT / '.mlx'}"]
    for crate in ("mlx_rs", "mlx_sys"):
        newest = max(built.glob(f"lib{crate}-*.rlib"), key=os.path.getmtime)
        links.append(f"--extern={crate}={newest}")
    rustc = ["rustc", "--edition=2024", "-Dwarnings", *links, "--out-dir", folder]
    subprocess.run([*rustc, folder / "driver.rs"], cwd=ROOT, check=True)
    return folder


def encode(value):
    if isinstance(value, int):
        return str(value)
    return f"{value.dtype.name}:{','.join(map(str, value.shape))}:{value.tobytes().hex()}"


def decode(word):
    dtype, shape, data = word.split(":")
    return np.frombuffer(bytes.fromhex(data), dtype).reshape([*map(int, shape.split(",")[:-1])])


@pytest.fixture
def call(folder, kernels):
    def call(name, calls):
        """For each call of one `Program`, its outputs or its message."""
        refusal = folder / f"{name}.error"
        assert not refusal.exists(), refusal.read_text("utf-8")
        eager = {"MLX_DISABLE_COMPILE": "1"} if name in RANDOM else {}
        lines = subprocess.check_output(
            [folder / "driver", name],
            input="".join(" ".join(map(encode, arguments)) + "\n" for arguments in calls),
            env=os.environ | {"TMPDIR": str(kernels)} | eager,
            encoding="utf-8",
        ).splitlines()
        return [
            line if line.startswith("error") else [*map(decode, line.split())] for line in lines
        ]

    return call


@pytest.mark.parametrize("name", TRIALS)
def test_answers(name, call):
    trial = TRIALS[name]
    problem = compare(trial, call(name, [[x for x, _ in each] for each in trial.arguments]))
    assert problem is None, f"{trial.text}\n{problem}"


@pytest.mark.parametrize(
    "position, value, message",
    [
        (0, iota(3, 2, dtype="int32"), "`x` must be Float32 [3, 2], but is Int32 [3, 2]"),
        (0, iota(3, 2, 1), "`x` must be Float32 [3, 2], but is Float32 [3, 2, 1]"),
        (0, iota(), "`x` has too few axes"),
        (1, iota(4), "`y` must be Float32 [3], but is Float32 [4]"),
        (2, np.array([0, 3], "int32"), "out of"),
        (2, np.array([0, -(2**31)], "int32"), "out of"),
        (3, 3, "out of"),
        (3, -(2**63), "out of"),
    ],
)
def test_a_bad_argument_is_an_error_and_spoils_nothing(position, value, message, call):
    bad_call = [*GOOD_CALL[:position], value, *GOOD_CALL[position + 1 :]]
    refusal, outputs = call("guarded", [bad_call, GOOD_CALL])
    assert message in refusal
    assert compare(TRIALS["guarded"], [outputs]) is None


def test_a_trace_that_fails_says_why_each_time(call):
    too_long = [np.zeros(2**16, "int8")]
    first, second = call("squared_length", [too_long, too_long])
    assert first == second == f"error: the size {2**32} does not fit in 32 bits"


@pytest.mark.parametrize("device", GPU_TRIALS)
def test_a_gpus_kernels_get_as_far_as_mlx(device, folder, call):
    """This MLX has no GPU, so it reads the call and then refuses it."""
    assert (folder / f"{device}.rs").read_text().count("= launch(") == 2
    [message] = call(device, [[x for x, _ in GPU_TRIALS[device].arguments[0]]])
    assert f"cannot call a kernel for {device}" in message


@pytest.mark.skipif(not shutil.which("rustfmt"), reason="needs rustfmt")
@pytest.mark.parametrize("edition", ["2021", "2024"])
def test_rustfmt_changes_nothing(edition, folder):
    modules = [path for path in folder.glob("*.rs") if path.stem != "driver"]
    subprocess.run(["rustfmt", "--check", "--edition", edition, *modules], check=True)


def test_names_are_kept():
    text = '(input x float32 (rows 4)) (let edge (get x ":, 1:")) (output (exp edge))'
    source = emit(text, "--emit", "rust")
    assert "pub fn call(&mut self, x: &Array) -> Result<[Array; 1]>" in source
    assert 'let rows = length("x", x, 0)?;' in source
    assert "let edge = x.try_index((.., 1..))?;" in source
