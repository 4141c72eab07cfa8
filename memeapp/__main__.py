import sys

from memeapp.cli import main

sys.exit(main())
