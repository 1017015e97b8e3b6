"""The cache on disk, as separate processes see it."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

HERE = Path(__file__).parent
# Builds a kernel for each argument, one at a time, and prints what each gives.
SCRIPT = """
import sys
from launch_kernels import constant
from restride._launch import build
for value in sys.argv[1:]:
    print(*(op()[0].item() for op in build("cpu", [constant(value)] * 2)))
"""


class Machine:
    """A cache, and a C compiler that counts its runs."""

    def __init__(self, folder):
        self.cache, self.compiler, self.log = folder / "cache", folder / "my cc", folder / "log"
        self.kernels = self.cache / "kernels"
        self.log.touch()
        self.compiler.write_text(f'#!/bin/sh\necho >>"{self.log}"\neval "$BEFORE"\nexec cc "$@"\n')
        self.compiler.chmod(0o755)

    def start(self, *values, prelude="", **variables):
        environment = os.environ | {
            "PYTHONPATH": os.pathsep.join([str(HERE), str(HERE.parents[1] / "python")]),
            "RESTRIDE_CACHE_DIR": str(self.cache),
            "CC": str(self.compiler),
            **{name: str(value) for name, value in variables.items()},
        }
        command = [sys.executable, "-c", prelude + SCRIPT, *map(str, values)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(command, env=environment, text=True, **pipes)

    def builds(self, *values, **variables):
        """How often the compiler ran, for a process that got the right answers."""
        self.log.write_text("")
        expect(self.start(*values, **variables), values)
        return len(self.log.read_text())

    def files(self):
        return set(self.kernels.iterdir())

    def entry(self, value):
        """Builds a new kernel, and returns its file."""
        before = self.files()
        assert self.builds(value) == 1
        [entry] = self.files() - before
        return entry


def expect(process, values):
    assert process.communicate()[0].splitlines() == [f"{value} {value}" for value in values]
    assert process.returncode == 0


@pytest.fixture(scope="module")
def primitive(tmp_path_factory):
    """The entry of the C++ primitive, which takes seconds to build."""
    machine = Machine(tmp_path_factory.mktemp("first"))
    assert machine.builds(0) == 1
    assert machine.cache.stat().st_mode & 0o077 == 0
    _, largest = sorted(machine.files(), key=lambda file: file.stat().st_size)
    return largest


@pytest.fixture
def machine(tmp_path, primitive):
    machine = Machine(tmp_path)
    machine.kernels.mkdir(parents=True)
    shutil.copy(primitive, machine.kernels)
    return machine


def test_a_kernel_is_built_once(machine, primitive):
    inode = (machine.kernels / primitive.name).stat().st_ino
    assert machine.builds(1, 2, 1) == 2
    assert machine.builds(2, 1) == 0
    assert len(machine.files()) == 3
    assert (machine.kernels / primitive.name).stat().st_ino == inode


def test_another_compiler_builds_again(machine):
    assert machine.builds(1) == 1
    machine.compiler.write_text(machine.compiler.read_text() + "# A new release.\n")
    assert machine.builds(1) == 1


def test_damaged_entries_are_built_again(machine):
    entries = [machine.entry(value) for value in range(4)]
    good = entries[0].read_bytes()
    middle = len(good) // 2
    entries[0].write_bytes(good[:middle] + bytes([good[middle] ^ 1]) + good[middle + 1 :])
    os.truncate(entries[1], middle)
    entries[2].write_bytes(b"")
    entries[3].write_bytes(good)
    assert machine.builds(*range(4)) == 4
    assert machine.builds(*range(4)) == 0


def test_processes_that_store_and_evict_at_once(machine, primitive):
    size = machine.entry(0).stat().st_size
    # Room for the primitive and about two kernels, so that entries go while others read them.
    bound = (primitive.stat().st_size + 2 * size) * 8 // 7
    orders = [[1, 2, 3, 4], [1, 2, 3, 4], [2, 1, 4, 3], [4, 3, 2, 1]]
    processes = [machine.start(*order, RESTRIDE_CACHE_BYTES=bound) for order in orders]
    for process, order in zip(processes, orders, strict=True):
        expect(process, order)
    assert not any("temporary" in file.name for file in machine.files())


def test_the_least_recently_used_go_first(machine, primitive):
    old, used = machine.entry(1), machine.entry(2)
    stranger = machine.kernels / "notes.txt"
    stranger.touch()
    for file, age in [(stranger, 300), (used, 200), (old, 100)]:
        os.utime(file, (time.time() - age,) * 2)
    size = used.stat().st_size
    bound = (primitive.stat().st_size + size * 5 // 2) * 8 // 7
    assert machine.builds(2, 3, RESTRIDE_CACHE_BYTES=bound) == 1
    assert not old.exists() and used.exists() and stranger.exists()

    assert machine.builds(*range(4, 10), RESTRIDE_CACHE_BYTES=bound) == 6
    assert size <= sum(file.stat().st_size for file in machine.files()) <= bound


@pytest.mark.parametrize("moment", ["build", "write"])
def test_what_a_killed_process_leaves_is_harmless_and_is_removed(machine, moment):
    if moment == "build":
        # A cached kernel comes first, or the primitive might still be loading from a folder too.
        machine.entry(0)
        killed = machine.start(0, 1, BEFORE="kill -KILL $PPID; exit 1")
        cause = signal.SIGKILL
    else:
        # An entry is a little longer than its library, so this limit ends the process in its write.
        prelude = f"""
import resource, signal
from launch_kernels import constant
from restride._launch import build
build("cpu", [constant(0)])
signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, ({machine.entry(0).stat().st_size - 8},) * 2)
"""
        killed, cause = machine.start(1, prelude=prelude), signal.SIGXFSZ
    killed.communicate()
    assert killed.returncode == -cause
    [left] = [file for file in machine.files() if "temporary" in file.name]
    assert left.is_file() == (moment == "write")

    # While it is new, it could be the work of a living process.
    assert machine.builds(1) == 1 and left.exists()
    os.utime(left, (time.time() - 7200,) * 2)
    assert machine.builds(1, 2) == 1 and not left.exists()


def test_a_folder_that_cannot_be_made(machine, tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    assert machine.builds(1, 1, RESTRIDE_CACHE_DIR=machine.log / "cache", TMPDIR=scratch) == 1
    assert not list(scratch.iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="macOS has ~/Library/Caches")
def test_the_usual_folder(machine, tmp_path):
    machine.cache.rename(tmp_path / "restride")
    assert machine.builds(1, RESTRIDE_CACHE_DIR="", XDG_CACHE_HOME=tmp_path) == 1
    assert len(list((tmp_path / "restride/kernels").iterdir())) == 2


def test_a_bound_that_is_no_number(machine):
    output, _ = machine.start(1, RESTRIDE_CACHE_BYTES="big").communicate()
    assert 'restride.Error: RESTRIDE_CACHE_BYTES is "big"' in output
