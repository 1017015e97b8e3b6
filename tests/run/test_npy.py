"""`restride run` reads the files that NumPy writes, and NumPy reads the files that it writes."""

import subprocess

import ml_dtypes
import numpy as np
import pytest
from harness.check import RESTRIDE

INTEGERS = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
FLOATS = ["float16", "bfloat16", "float32", "float64"]
DTYPES = ["bool", *INTEGERS, *FLOATS, "complex64"]


def extremes(name):
    if name == "bool":
        return np.array([True, False, False, True, True, False])
    if name == "complex64":
        return np.array([1 + 2j, -0.1j, np.inf, complex(0, np.nan), 3e38, -1], name)
    if name in INTEGERS:
        limits = np.iinfo(name)
        return np.array([limits.min, limits.max, limits.max - 1, 0, 1, 2], name)
    limits = ml_dtypes.finfo(name)
    return np.array([limits.max, limits.smallest_subnormal, -0.0, 0.1, np.nan, -np.inf], name)


def layouts(values):
    cube = np.tile(values, 4).reshape(2, 3, 4)
    yield from (values, values[:1].reshape(()), cube[:, :0], np.asfortranarray(cube))
    if values.dtype != ml_dtypes.bfloat16:
        yield values.astype(values.dtype.newbyteorder(">"))


def pass_through(folder, arrays, flags):
    """The arrays after a trip through a program that returns its inputs."""
    names = [f"x{k}" for k in range(len(arrays))]
    lines = []
    for name, array in zip(names, arrays, strict=True):
        lines.append(f"(input {name} {array.dtype.name} ({' '.join(map(str, array.shape))}))")
    lines.append(f"(output {' '.join(names)})")
    (folder / "same.sexp").write_text("\n".join(lines))
    arguments = [f"{name}={name}.npy" for name in names]
    command = [RESTRIDE, "run", "same.sexp", *arguments, "-o", "out", *flags]
    subprocess.run(command, cwd=folder, check=True)
    return [np.load(folder / "out" / f"output{k}.npy") for k in range(len(names))]


@pytest.mark.parametrize("flags", [[], ["--reference"]], ids=["mlx", "reference"])
@pytest.mark.parametrize("name", DTYPES)
def test_every_layout_comes_back_bit_for_bit(tmp_path, name, flags):
    arrays = list(layouts(extremes(name)))
    for k, array in enumerate(arrays):
        np.save(tmp_path / f"x{k}.npy", array)
    for array, result in zip(arrays, pass_through(tmp_path, arrays, flags), strict=True):
        assert result.dtype == np.dtype("V2" if name == "bfloat16" else name)
        assert result.shape == array.shape
        assert result.tobytes() == array.astype(name).tobytes()


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_every_format_version_is_read(tmp_path, version):
    array = extremes("int16")
    with open(tmp_path / "x0.npy", "wb") as file:
        np.lib.format.write_array(file, array, version)
    [result] = pass_through(tmp_path, [array], ["--reference"])
    assert result.tolist() == array.tolist()


def test_mlx_stores_bfloat16_the_same_way(tmp_path):
    import mlx.core as mx

    values = [1.5, -3.0e10, 0.125]
    saved = mx.array(values, mx.bfloat16)
    mx.save(str(tmp_path / "x0.npy"), saved)
    pass_through(tmp_path, [np.array(values, ml_dtypes.bfloat16)], ["--reference"])
    loaded = mx.load(str(tmp_path / "out" / "output0.npy"))
    assert loaded.dtype == mx.bfloat16
    assert loaded.tolist() == saved.tolist()
