# Sourced by the other scripts: enters the checkout and defines what they share.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# The MLX releases under test. The environment of the last one also holds the tools.
releases=(0.31.1 0.31.2 0.32.5)
tools=$PWD/.venvs/mlx-${releases[${#releases[@]} - 1]}
# PyTensor needs a newer Python than the package does, so it has an environment of its own.
pytensor=$PWD/.venvs/pytensor
python=${PYTHON:-python3}

have() { command -v "$1" >/dev/null; }

fail() {
    echo "error: $*" >&2
    exit 1
}

# Puts pytest, ruff, mypy and z3 on PATH.
use_tools() { export PATH=$tools/bin:$PATH; }

# install_once DIR FINGERPRINT COMMAND...: runs the command on an empty DIR, unless it has already
# succeeded there with this fingerprint. The place counts too: what gets installed cannot be moved.
install_once() {
    local dir=$1 stamp
    mkdir -p "$dir"
    stamp=$(echo "$(cd "$dir" && pwd -P) $2" | cksum)
    shift 2
    if [[ $(cat "$dir/.stamp" 2>/dev/null) != "$stamp" ]]; then
        find "$dir/" -mindepth 1 -delete
        "$@"
        echo "$stamp" >"$dir/.stamp"
    fi
}

# wait_for PID...: waits for all of them, and fails if one did.
wait_for() {
    local pid status=0
    for pid in "$@"; do wait "$pid" || status=1; done
    return $status
}

# Builds for the stable ABI need no interpreter. Without one, PyO3 is not rebuilt when PATH changes.
prepare_pyo3() { export PYO3_NO_PYTHON=1 PYO3_BUILD_EXTENSION_MODULE=1; }
