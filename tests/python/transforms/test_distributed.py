"""Collectives, on two local processes."""

import socket
import subprocess
import sys
from pathlib import Path

import restride

SCRIPT = Path(__file__).with_name("distributed_step.py")
LAUNCH = "from mlx._distributed_utils.launch import main; main()"  # What `mlx.launch` runs.


def two_free_ports():
    """The first of two loopback ports in a row."""
    while True:
        with socket.socket() as first, socket.socket() as second:
            first.bind(("127.0.0.1", 0))
            port = first.getsockname()[1]
            try:
                second.bind(("127.0.0.1", port + 1))
            except (OSError, OverflowError):
                continue
            return port


def test_two_processes(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(restride.__file__).parents[1]), prepend=":")
    options = ["--backend", "ring", "--hosts", "127.0.0.1", "-n", "2", "-p", str(two_free_ports())]
    done = subprocess.run(
        [sys.executable, "-c", LAUNCH, *options, "--", sys.executable, SCRIPT],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert sorted(done.stdout.splitlines()) == ["rank 0: ok", "rank 1: ok"], done.stderr
