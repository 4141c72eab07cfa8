"""Writes and reads results as JSON Lines, CSV and Parquet, and prints them as a table."""

import csv
import io
import json
import textwrap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from memeapp.batch.columns import column_types, custom_labels, flat, printable
from memeapp.batch.tables import as_text_cell, from_text_cell
from memeapp.schema.errors import InputError
from memeapp.schema.migrations import check_result_format
from memeapp.schema.results import Analysis
from memeapp.schema.tasks import flags_of


@dataclass(frozen=True)
class Stored:
    row: dict[str, Any]  # flat
    result: Analysis | None  # whole; a CSV does not have it


class Lines:
    """A format with one line a result, so that a file can grow and be cut back to whole results."""

    def __init__(self, name: str, custom: Sequence[str] = ()) -> None:
        self.name, self._columns = name, list(column_types(custom))

    def header(self) -> str:
        if self.name == "csv":
            return "\ufeff" + _csv_line(
                self._columns
            )  # without the BOM, Excel guesses the encoding
        if self.name == "table":
            return _TABLE.format(
                "source", "risk", "sentiment", "emotion type", "misogyny", "faces", "text"
            )
        return ""

    def line(self, result: Analysis) -> str:
        if self.name == "jsonl":
            return json.dumps(result.to_dict()) + "\n"
        return self.flat_line(flat(result))

    def flat_line(self, row: Mapping[str, Any]) -> str:
        return _csv_line(map(row.get, self._columns)) if self.name == "csv" else _table_line(row)

    def is_whole(self, line: bytes) -> bool:
        """Whether a last line lacks nothing but its line break."""
        if self.name == "csv":
            cells = next(csv.reader([line.decode(errors="replace")]))
            return len(cells) == len(self._columns) and bool(cells[-1])
        try:
            return bool(json.loads(line))
        except ValueError:
            return False


_TABLE = "{:<32} {:<12} {:<15} {:<30} {:<10} {:<5} {}\n"


def _csv_line(values: Iterable[Any]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(
        as_text_cell(value) if isinstance(value, str) else value for value in values
    )
    return line.getvalue()


def _table_line(row: Mapping[str, Any]) -> str:
    source = row["source"] or "(text)"
    if row["status"] != "ok":
        return f"{source:<32} error: {row['error']}\n"

    def marked(task: str, verdict: str) -> str:
        return verdict + "?" * row[f"{task}_unsure"]

    risk = sentiment = emotion = misogyny = "-"
    if row.get("risk") is not None:
        risk = f"{row['risk']:.2f}" + (" flagged" if row["flagged"] else "")
    if label := row.get("sentiment"):
        sentiment = marked("sentiment", f"{label} {row[f'sentiment_{label}']:.2f}")
    if "humour" in row:
        present = [task.name for task in flags_of("emotion") if row.get(task.name)]
        emotion = " ".join(marked(task, task) for task in present) or "none"
    if "misogyny" in row:
        misogyny = marked(
            "misogyny", f"{'yes' if row['misogyny'] else 'no'} {row['misogyny_score']:.2f}"
        )
    own = [printable(name) for name in custom_labels(row) if row[f"custom_{name}"]]
    harms = [task.name for task in flags_of("harm") if row.get(task.name)]
    reasons = (row.get("reasons") or "").split()
    tags = [f"[{name}]" for name in dict.fromkeys([*reasons, *harms, *own])]
    line = _TABLE.format(
        source,
        risk,
        sentiment,
        emotion,
        misogyny,
        row.get("faces", "-"),
        " ".join([*tags, row["text"] or ""]),
    )
    return line + (textwrap.indent(f"note: {row['notes']}\n", "  ") if row["notes"] else "")


def write_parquet(results: Iterable[Analysis], path: Path, custom: Sequence[str] = ()) -> None:
    """The flat columns, and the whole result as JSON in the column `result`."""
    import pyarrow as pa
    from pyarrow import parquet

    kinds = {str: pa.string(), bool: pa.bool_(), int: pa.int32(), float: pa.float64()}
    schema = pa.schema(
        {name: kinds[kind] for name, kind in (column_types(custom) | {"result": str}).items()}
    )
    rows = (flat(result) | {"result": json.dumps(result.to_dict())} for result in results)
    with parquet.ParquetWriter(path, schema, compression="zstd") as writer:
        while group := list(islice(rows, 2000)):
            writer.write_table(pa.Table.from_pylist(group, schema))


def format_of(path: Path) -> str:
    """By content, so that a renamed file still opens."""
    with path.open("rb") as file:
        start = file.read(4)
    return (
        "parquet"
        if start == b"PAR1"
        else "jsonl"
        if start.removeprefix(b"\xef\xbb\xbf")[:1] in b"{"
        else "csv"
    )


def read_results(path: Path, name: str | None = None) -> Iterator[Stored]:
    """A last line that a killed run left unfinished is passed over."""
    count = 0
    try:
        readers = {"jsonl": _read_jsonl, "csv": _read_csv, "parquet": _read_parquet}
        for stored in readers[format_of(path)](path):
            count += 1
            yield stored
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{name or path} cannot be read: {error.strerror or error}.") from error
    except (ValueError, KeyError, TypeError, AttributeError, csv.Error) as error:
        where = f"result {count + 1} is damaged" if count else "it is not a file of memeapp results"
        raise InputError(
            f"{name or path} cannot be read: {where} ({type(error).__name__}: {str(error)[:80]})."
        ) from error


def _stored(line: str | bytes) -> Stored:
    result = Analysis.from_dict(json.loads(line))
    return Stored(flat(result), result)


def _read_jsonl(path: Path) -> Iterator[Stored]:
    with path.open("rb") as file:
        for line in filter(bytes.strip, file):
            try:
                yield _stored(line)
            except json.JSONDecodeError:
                if line.endswith(b"\n") or not b'{"format": '.startswith(line[:11]):
                    raise


def _read_csv(path: Path) -> Iterator[Stored]:
    with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
        header = file.readline()
        separator = max(",;\t", key=header.count)
        names = next(csv.reader([header], delimiter=separator))
        types = column_types(custom_labels(names))
        if missing := {"source", "status", "bundles", "options", "format"} - set(names):
            raise KeyError(min(missing))
        for line in file:
            cells = dict(zip(names, next(csv.reader([line], delimiter=separator)), strict=False))
            if any(cells.values()) and (cells.get("format") or line.endswith("\n")):
                check_result_format(int(cells["format"]))
                row = {
                    name: _value(cells[name], kind)
                    for name, kind in types.items()
                    if cells.get(name)
                }
                yield Stored({"source": None, "text": None, "error": None, "notes": ""} | row, None)


def _value(cell: str, kind: type) -> Any:
    if kind is bool:
        return {"true": True, "false": False}[cell.lower()]
    return from_text_cell(cell) if kind is str else kind(cell.replace(",", "."))


def _read_parquet(path: Path) -> Iterator[Stored]:
    from pyarrow import parquet

    with parquet.ParquetFile(path) as file:
        for batch in file.iter_batches(2000, columns=["result"]):
            yield from map(_stored, batch["result"].to_pylist())
