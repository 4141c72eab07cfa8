"""The stand-alone build's entry point: the `memeapp` command, on the bundles that lie beside it."""

import multiprocessing
import os
import sys
from pathlib import Path

from memeapp.cli import main

multiprocessing.freeze_support()
os.environ.setdefault("MEMEAPP_HOME", str(Path(__file__).parent / "store"))
sys.exit(main(sys.argv[1:] or ["app"]))
