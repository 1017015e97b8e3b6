"""The package as it is installed from a wheel, outside the checkout."""

import os
import re
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

import restride

ROOT = Path(__file__).parents[2]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built in the dev profile, so that what the other tests compiled is used again."""
    folder = tmp_path_factory.mktemp("wheel")
    options = ["--locked", "--profile", "dev", "--strip", "--compression-method", "stored"]
    run(sys.executable, "-m", "maturin", "build", *options, "--out", folder, cwd=ROOT)
    [built] = folder.glob("*.whl")
    return built


@pytest.fixture(scope="module")
def installed(wheel, tmp_path_factory):
    """Runs a command of a new environment, which sees this one's MLX but not the checkout."""
    home = tmp_path_factory.mktemp("environment")
    run(sys.executable, "-m", "venv", "--without-pip", home)
    [packages] = home.glob("lib/*/site-packages")
    (packages / "mlx.pth").write_text(sysconfig.get_path("purelib"))
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}

    def command(name, *arguments, **options):
        return run(home / "bin" / name, *arguments, cwd=home, env=environment, **options)

    command("python", "-m", "pip", "install", "--no-index", wheel)
    assert command("python", "-c", "import restride as r; print(r.__file__)").startswith(str(home))
    return command


def test_one_wheel_serves_python_3_11_and_later(wheel):
    assert wheel.name.startswith(f"restride-{restride.__version__}-cp311-abi3-")


def test_the_command(installed):
    assert installed("restride", "--version") == f"restride {restride.__version__}\n"
    source = installed("restride", "opt", "-", input="(input x int32 (n)) (output (flip x))")
    call = "print(main(mx.arange(3))[0].tolist())"
    assert installed("python", "-c", source + call) == "[2, 1, 0]\n"


@pytest.mark.parametrize(("arguments", "status"), [(["opt", "missing.sexp"], 1), (["nothing"], 2)])
def test_the_exit_status(arguments, status):
    command = [sys.executable, "-m", "restride", *arguments]
    assert subprocess.run(command, cwd=ROOT / "python", capture_output=True).returncode == status


def test_the_import_is_light(installed):
    modules = installed("python", "-c", "import sys, restride; print(*sys.modules)").split()
    assert {"mlx", "numpy", "pytensor", "torch"}.isdisjoint(modules)


def test_pytorch_can_find_the_back_end(installed):
    code = "from importlib.metadata import entry_points as points\n"
    code += "print(points(group='torch_dynamo_backends')['restride'].value)"
    assert installed("python", "-c", code) == "restride.torch:backend\n"


def test_the_installed_type_hints_match_the_native_module(installed):
    assert "Success" in installed("python", "-m", "mypy.stubtest", "restride._native")


def test_the_manual_is_right(installed):
    page = (ROOT / "docs/python-builder.md").read_text()
    examples = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    expected = re.findall(r"^print\(.*  # (.*)$", "".join(examples), re.MULTILINE)
    assert expected
    assert installed("python", "-c", "".join(examples)).splitlines() == expected
