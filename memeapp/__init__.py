"""Reads a meme, and reports its sentiment, emotion type, misogyny and faces."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

# These libraries read their switches when they are imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("GRADIO_ANALYTICS_ENABLED", "False")
os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
# OpenCV's idle threads would spin on cores that other memes need.
os.environ.setdefault("OPENCV_THREAD_POOL_ACTIVE_WAIT_WORKER", "0")
os.environ.setdefault("OPENCV_THREAD_POOL_ACTIVE_WAIT_MAIN", "0")

if TYPE_CHECKING:
    from memeapp.analyzer import Analyzer
    from memeapp.collection.collection import Collection
    from memeapp.schema.errors import MemeappError
    from memeapp.schema.results import Analysis

__version__ = "2.0.0"
__all__ = ["Analysis", "Analyzer", "Collection", "MemeappError", "__version__"]
_HOMES = {
    "Collection": "collection.collection",
    "Analyzer": "analyzer",
    "Analysis": "schema.results",
    "MemeappError": "schema.errors",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that `memeapp --help` need not load ONNX Runtime."""
    if name not in _HOMES:
        raise AttributeError(f"module 'memeapp' has no attribute {name!r}")
    return getattr(import_module(f"memeapp.{_HOMES[name]}"), name)
