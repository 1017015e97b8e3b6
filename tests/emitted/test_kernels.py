"""Generated kernels against NumPy: on each release, and in each dialect under the sanitizers."""

import numpy as np
import pytest
from fuzz import check_program
from harness.cases import CASES
from harness.check import Trial, emit, fault, target_flags
from harness.mlx_process import RELEASES
from oracle.chains import chain
from oracle.generate import generate
from oracle.program import exactly

DEVICES = ["cpu", "cuda", "metal"]


def flags(device, release=RELEASES[-1]):
    return target_flags(device, release, kernels=True)


@pytest.fixture
def sanitized(start_mlx):
    return start_mlx(RELEASES[-1], sanitize=True)


@pytest.mark.parametrize(("turn", "name"), list(enumerate(CASES)))
def test_case(turn, name, start_mlx):
    mlx = start_mlx(RELEASES[turn % len(RELEASES)], compiled=False)
    assert fault(CASES[name], mlx, flags("cpu", mlx.release)) is None


@pytest.mark.parametrize("seed", range(200, 230))
@pytest.mark.parametrize("draw", [generate, chain])
def test_random(draw, seed, start_mlx):
    mlx = start_mlx(RELEASES[seed % len(RELEASES)])
    report = check_program(draw(seed), mlx, flags("cpu", mlx.release), minimal=False)
    assert report is None, f"on MLX {mlx.release}: {report}"


@pytest.mark.parametrize("seed", range(230, 242))
@pytest.mark.parametrize("draw", [generate, chain])
@pytest.mark.parametrize("device", DEVICES)
def test_random_under_the_sanitizers(device, draw, seed, sanitized):
    assert check_program(draw(seed), sanitized, flags(device), minimal=False) is None


def trial(text, arrays, answers):
    return Trial(text, False, [[(x, "plain") for x in arrays]], [[exactly(y) for y in answers]])


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("dtype", ["int32", "uint32", "int64"])
def test_a_wrong_index_reads_the_nearest_end_of_its_axis(device, dtype, sanitized):
    text = f"""(input x float32 (5 8)) (input i {dtype} (8))
        (output (+ (get (pad x :width ((1 1) (0 0))) "i") 1))"""
    limits = np.iinfo(dtype)
    wild = [limits.min, limits.max, 7, 100, 3, 6, *([-1, -8] if limits.min else [0, 2**31])]
    x = np.arange(40, dtype=np.float32).reshape(5, 8)
    rows = [min(max(i + 7 * (i < 0), 0), 6) for i in wild]
    wanted = np.pad(x, ((1, 1), (0, 0)))[rows] + 1
    case = trial(text, [x, np.array(wild, dtype)], [wanted])
    assert "_KERNELS" in emit(text, *flags(device))
    assert fault(case, sanitized, flags(device)) is None


def test_interleaved_loads_at_a_border(start_mlx):
    """Under a mask, gcc 12 mixed up their lanes."""
    taps = [f'(get p ":, {i}:{i + 600}, {j}:{j + 40}")' for i in range(3) for j in range(3)]
    text = f"""(input x float32 (2 600 40 3)) (let p (pad x :width ((0 0) (1 1) (1 1) (0 0))))
        (output (concatenate {" ".join(taps)} :axis 3))"""
    x = np.arange(2 * 600 * 40 * 3, dtype=np.float32).reshape(2, 600, 40, 3)
    p = np.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)))
    wanted = np.concatenate([p[:, i : i + 600, j : j + 40] for i in range(3) for j in range(3)], 3)
    assert fault(trial(text, [x], [wanted]), start_mlx(RELEASES[-1]), flags("cpu")) is None


def test_a_loop_on_which_gccs_vectorizer_crashes(start_mlx):
    mlx = start_mlx(RELEASES[-1])
    assert check_program(generate(701008), mlx, flags("cpu"), minimal=False) is None


@pytest.mark.parametrize("device", DEVICES)
def test_a_transpose_in_several_tiles(device, sanitized):
    text = "(input a int32 (260 200)) (input b int32 (200 260)) (output (+ a (* (transpose b) 2)))"
    a, b = (np.arange(52000, dtype=np.int32).reshape(n, -1) for n in (260, 200))
    assert fault(trial(text, [a, b], [a + 2 * b.T]), sanitized, flags(device)) is None


@pytest.mark.parametrize("device", DEVICES)
def test_results_of_nearly_one_shape_share_a_kernel(device, sanitized):
    text = """(input x int32 (65 64))
        (output (- (get x "1:") (get x ":-1")) (- (get x ":, 1:") (get x ":, :-1")))"""
    x = np.arange(65 * 64, dtype=np.int32).reshape(65, 64) ** 2
    assert emit(text, *flags(device)).count("_kernels.Kernel(") == 1
    assert (
        fault(trial(text, [x], [np.diff(x, axis=0), np.diff(x)]), sanitized, flags(device)) is None
    )


@pytest.mark.parametrize("device", DEVICES)
def test_the_steps_of_a_loop_share_their_source(device, sanitized):
    step = '(let h{1} (matmul (maximum (+ h{0} (get x ":, {0}, 16:")) (get x ":, {0}, :16")) w))'
    steps = " ".join(step.format(t, t + 1) for t in range(12))
    text = f"""(input x float32 (3 12 32)) (input h0 float32 (3 16)) (input w float32 (16 16))
        {steps} (output h12)"""
    x = np.random.default_rng(0).integers(-9, 9, (3, 12, 32)).astype(np.float32)
    first, w = np.ones((3, 16), np.float32), np.roll(np.eye(16, dtype=np.float32), 1, 0)
    h = first
    for t in range(12):
        h = np.maximum(h + x[:, t, 16:], x[:, t, :16]) @ w
    assert emit(text, *flags(device)).count("_kernels.Kernel(") == 1
    assert fault(trial(text, [x, first, w], [h]), sanitized, flags(device)) is None
