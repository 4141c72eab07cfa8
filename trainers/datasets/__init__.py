"""Readers for the source datasets, in the layouts of their official downloads."""

from pathlib import Path

OWN_DATA = Path(__file__).parent.parent / "data"
