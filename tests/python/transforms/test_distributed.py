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


def test_two_processes(monkeypatch, tmp_path):
    monkeypatch.setenv("PYTHONPATH", str(Path(restride.__file__).parents[1]), prepend=":")
    options = ["--backend", "ring", "--hosts", "127.0.0.1", "-n", "2", "-p", str(two_free_ports())]
    # The launcher may lose what a process prints just before it ends.
    logged = [
        "sh",
        "-c",
        'exec "$0" "$1" >"$2/$MLX_RANK.log" 2>&1',
        sys.executable,
        SCRIPT,
        tmp_path,
    ]
    done = subprocess.run(
        [sys.executable, "-c", LAUNCH, *options, "--", *logged],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=300,
    )
    logs = [log.read_text() for log in sorted(tmp_path.glob("*.log"))]
    assert logs == ["rank 0: ok\n", "rank 1: ok\n"], "".join([*logs, done.stderr])
