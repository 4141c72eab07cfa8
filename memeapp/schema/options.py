"""The values that options accept. It imports nothing heavy, so that `--help` is instant."""

from collections.abc import Iterable

from memeapp.schema.tasks import TASKS

PARTS = ("text", *dict.fromkeys(task.part for task in TASKS.values()), "faces")
DEVICES = ("auto", "cpu", "cuda", "webgpu")
OCR_ENGINES = ("default", "easyocr", "tesseract")
DATE_ORDERS = ("day-first", "month-first")
PERIODS = ("day", "week", "month", "year")
FORMATS = ("table", "jsonl", "csv", "tsv", "parquet", "xlsx")
OLLAMA = "http://127.0.0.1:11434/v1"  # where a second opinion comes from, unless the user says
SHARE = 0.3  # of the memes, that get one


def listed(names: str | Iterable[str] | None) -> tuple[str, ...]:
    """Names given as a list, or as one string with commas."""
    parts = names.split(",") if isinstance(names, str) else names or ()
    return tuple(name for part in parts if (name := str(part).strip()))
