"""A long-lived Python process with one MLX release, which is started again if it dies."""

import contextlib
import os
import pickle
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[2]
RELEASES = ["0.31.1", "0.31.2", "0.32.5"]


def interpreter(release):
    return ROOT / ".venvs" / f"mlx-{release}" / "bin" / "python"


class MlxProcess:
    def __init__(self, python, scratch, *, device="cpu", compiled=True, trap=False, sanitize=False):
        """With `trap`, a fused CPU kernel dies where a GPU would go wrong. See bin/g++.

        With `sanitize`, generated kernels run as sanitized.py says, and nothing is compiled.
        """
        if not shutil.which(python):
            raise FileNotFoundError(f"{python} is missing: run scripts/setup")
        self.command = [python, HERE / "worker.py", device, *["sanitize"] * sanitize]
        self.device = device
        # MLX keeps its CPU kernels in TMPDIR, and does not lock them.
        folder = tempfile.mkdtemp(dir=scratch)
        self.log = Path(folder, "stderr")
        self.environment = os.environ | {
            "TMPDIR": folder,
            "PYTHONPATH": os.pathsep.join([str(ROOT / "python"), os.environ.get("PYTHONPATH", "")]),
            "OPENBLAS_NUM_THREADS": "1",
            "MLX_ENABLE_TF32": "0",
            "TRAP_GPU_HAZARDS": "1" if trap else "",
        }
        self.environment.pop("MLX_DISABLE_COMPILE", None)
        if sanitize or not compiled:
            self.environment["MLX_DISABLE_COMPILE"] = "1"
        elif device == "cpu":
            if not (compiler := shutil.which("g++")):
                raise FileNotFoundError("MLX needs g++ to fuse kernels on the CPU")
            self.environment |= {
                "PATH": f"{HERE / 'bin'}{os.pathsep}{os.environ['PATH']}",
                "REAL_GXX": compiler,
                "KERNEL_HEADERS": str(scratch),
            }
        self.start()

    def start(self):
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                self.command,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                env=self.environment,
            )
        try:
            self.release = pickle.load(self.process.stdout)
        except EOFError:
            raise RuntimeError(f"{self.command[0]} did not start: {self.last_words()}") from None

    def run(self, source, calls):
        """For each call, the results or the text of what went wrong. See worker.py."""
        try:
            pickle.dump((source, calls), self.process.stdin)
            self.process.stdin.flush()
            answers = pickle.load(self.process.stdout)
        except (EOFError, BrokenPipeError, pickle.UnpicklingError):
            answers = [f"the process died: {self.last_words()}"] * len(calls)
        # After one failed kernel, CUDA fails every later one.
        poisoned = self.device == "gpu" and any(isinstance(answer, str) for answer in answers)
        if poisoned or self.process.poll() is not None:
            self.close()
            self.start()
        return answers

    def last_words(self):
        status = self.process.wait()
        cause = signal.Signals(-status).name if status < 0 else f"exit status {status}"
        return f"{cause}\n{self.log.read_text(errors='replace')[-600:]}"

    def close(self):
        self.process.kill()
        with contextlib.suppress(BrokenPipeError):
            self.process.communicate()
