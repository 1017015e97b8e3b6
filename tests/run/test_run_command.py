"""What `restride run` prints, and what it refuses."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from harness.check import RESTRIDE

PICK = '(input x float32 (n 2)) (input k int) (let rest (get x "k:")) (output rest (sum x))'
PICKED = "output0 (rest): float32 (2, 2)\n[[2.0, 3.0],\n [4.0, 5.0]]\noutput1: float32 ()\n15.0\n"


@pytest.fixture
def run(tmp_path):
    np.save(tmp_path / "x.npy", np.arange(6, dtype="float32").reshape(3, 2))
    np.save(tmp_path / "double.npy", np.zeros((3, 2)))
    np.save(tmp_path / "flat.npy", np.zeros(6, "float32"))
    np.save(tmp_path / "one.npy", np.uint8(1))
    np.savez(tmp_path / "both.npz", x=np.zeros(1))
    (tmp_path / "cut.npy").write_bytes((tmp_path / "x.npy").read_bytes()[:-1])

    def run(text, words, **environment):
        return subprocess.run(
            [RESTRIDE, "run", "-", *words.split()],
            input=text,
            cwd=tmp_path,
            env=os.environ | environment,
            capture_output=True,
            encoding="utf-8",
        )

    return run


@pytest.mark.parametrize(
    "words", ["k=1", "k=-2 --verify", "k=one.npy", "k=1 --reference", "k=1 --kernels"]
)
def test_results_are_printed(run, words):
    done = run(PICK, f"{words} x=x.npy")
    assert (done.returncode, done.stdout, done.stderr) == (0, PICKED, "")


@pytest.mark.parametrize(
    "words, status, message",
    [
        ("k=1", 1, "input `x`, float32 (n, 2), is missing"),
        ("x=x.npy", 1, "input `k` is missing"),
        ("x=x.npy k=1 y=x.npy", 1, "no input `y`; it has k, x"),
        ("x=x.npy k=1 k=1", 1, "`k` is given twice"),
        ("x=double.npy k=1", 1, "but is float64 (3, 2)"),
        ("x=flat.npy k=1", 1, "but is float32 (6)"),
        ("x=cut.npy k=1", 1, "x=cut.npy: the file is cut short"),
        ("x=both.npz k=1", 1, ".npz archive"),
        ("x=absent.npy k=1", 1, "x=absent.npy: cannot read"),
        ("x=. k=1", 1, "x=.: "),
        ("x=x.npy k=1.5", 1, "neither an integer nor"),
        ("x=x.npy k=x.npy", 1, "must be an integer of rank 0"),
        (f"x=x.npy k={2**63}", 1, "does not fit in int64"),
        ("x.npy k=1", 2, "write it as x=x.npy"),
        ("x= k=1", 2, "write it as x=x.npy"),
        ("x=x.npy k=1 --verify --reference", 2, "cannot be used with"),
    ],
)
def test_bad_arguments_are_refused(run, tmp_path, words, status, message):
    done = run(PICK, f"{words} -o out")
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr
    assert not (tmp_path / "out").exists()


def test_a_file_is_not_replaced_by_the_output_folder(run, tmp_path):
    done = run(PICK, "x=x.npy k=1 -o x.npy")
    assert done.returncode == 1
    assert "cannot make the folder x.npy" in done.stderr
    assert np.load(tmp_path / "x.npy").shape == (3, 2)


@pytest.mark.parametrize("flag", ["--verify", "--check-bounds", "--reference"])
@pytest.mark.parametrize("index", [3, -4, 2**31 - 1, -(2**31)])
@pytest.mark.parametrize(
    "use", ['(get x "i")', '(set x "i" 1)', '(inc x "i" 1)', '(get x "j")', "(max j)"]
)
def test_an_index_out_of_range_is_an_error(run, tmp_path, use, index, flag):
    np.save(tmp_path / "i.npy", np.array([0, index, 1], "int32"))
    text = f'(input x float32 (3 2)) (input i int32 (3)) (let j (get i "i")) (output {use})'
    done = run(text, f"x=x.npy i=i.npy {flag}", MLX_DISABLE_COMPILE="1")
    assert (done.returncode, done.stdout) == (1, "")
    assert "out of" in done.stderr


def test_verify_reports_a_difference(run, tmp_path):
    """The interpreter sums in double precision. In single precision, each 1 is lost."""
    np.save(tmp_path / "v.npy", np.array([2**26, 1, 1, -(2**26)], "float32"))
    done = run("(input v float32 (4)) (output (sum v))", "v=v.npy --verify -o out")
    assert done.returncode == 1
    assert "output0 differs" in done.stderr
    assert "expected 2.0, found 0.0" in done.stderr
    assert not (tmp_path / "out").exists()


FUSED = "(input x float32 (3 2)) (output (exp (sin x)))"


def test_the_program_runs_compiled(run, tmp_path):
    assert run(FUSED, "x=x.npy --verify --kernel-cache kernels").returncode == 0
    assert len([*(tmp_path / "kernels").rglob("*.so")]) == (sys.platform == "linux")


def test_runs_side_by_side_share_no_kernel_and_leave_none(run, tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    with ThreadPoolExecutor() as pool:
        runs = [pool.submit(run, FUSED, "x=x.npy --verify", TMPDIR=str(scratch)) for _ in range(2)]
    assert [(each.result().returncode, each.result().stderr) for each in runs] == [(0, "")] * 2
    assert [*scratch.iterdir()] == []


SHIFTED = "(input x float32 (n 2)) (output (+ (roll x :shift 1 :axis 0) (flip x)))"
SHIFTED_TEXT = "output0: float32 (3, 2)\n[[9.0, 9.0],\n [3.0, 3.0],\n [3.0, 3.0]]\n"


def test_generated_kernels_run_and_are_cached(run, tmp_path):
    cache = tmp_path / "cache"
    done = run(SHIFTED, "x=x.npy --kernels --verify", RESTRIDE_CACHE_DIR=str(cache))
    assert (done.returncode, done.stdout, done.stderr) == (0, SHIFTED_TEXT, "")
    assert any(path.is_file() for path in cache.rglob("*"))


def test_without_a_compiler_for_kernels_mlxs_ops_run(run):
    done = run(SHIFTED, "x=x.npy --kernels", CC="no-such-compiler")
    assert (done.returncode, done.stdout) == (0, SHIFTED_TEXT)
    assert "no-such-compiler" in done.stderr
