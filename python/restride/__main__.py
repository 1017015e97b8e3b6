"""The `restride` command."""

import signal
import sys

from . import _native


def main() -> int:
    """Runs the command on this process's arguments, and returns its exit status."""
    # Python's own handler would put off Ctrl-C until the native code returns.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return _native.main(["restride", *sys.argv[1:]])


if __name__ == "__main__":
    sys.exit(main())
