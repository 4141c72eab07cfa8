"""The stand-alone build's entry point: the `memeapp` command, on the bundles that lie beside it."""

import os
import sys
from pathlib import Path

from memeapp.cli import main

os.environ.setdefault("MEMEAPP_HOME", str(Path(__file__).parent / "store"))
sys.exit(main(sys.argv[1:] or ["app"]))
