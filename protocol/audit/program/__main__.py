"""The child process: `python -m protocol.audit.program ORDER`."""

import pickle
import sys
from pathlib import Path

from protocol.audit.program._execute import execute

if __name__ == "__main__":
    execute(pickle.loads(Path(sys.argv[1]).read_bytes()))
