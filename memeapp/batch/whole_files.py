"""Writes the result formats that cannot grow a line at a time: Parquet and Excel's."""

import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from itertools import islice
from pathlib import Path
from typing import Any

from memeapp.batch.amending import Amendments
from memeapp.batch.columns import flat, printable
from memeapp.batch.resuming import Edits
from memeapp.runtime.files import replacing
from memeapp.schema.errors import InputError
from memeapp.schema.results import Analysis

_GROUP = 2000  # rows
_SHEET_ROWS = 1_048_576


def write_xlsx(rows: Iterable[Mapping[str, Any]], columns: Iterable[str], path: Path) -> None:
    """Text stays text: nothing becomes a formula or a link."""
    from xlsxwriter import Workbook

    names = list(columns)
    settings = {"constant_memory": True, "strings_to_formulas": False, "strings_to_urls": False}
    with path.open("wb") as file, Workbook(file, settings | {"use_zip64": True}) as book:
        sheet = book.add_worksheet("Results")
        sheet.add_write_handler(str, _write_text)
        sheet.freeze_panes(1, 1)
        sheet.write_row(0, 0, names, book.add_format({"bold": True}))
        for number, row in enumerate(rows, 1):
            if number == _SHEET_ROWS:
                raise InputError(f"A sheet holds {_SHEET_ROWS - 1:,} results. Use CSV or Parquet.")
            for column, name in enumerate(names):
                sheet.write(number, column, row.get(name))


def _write_text(sheet: Any, row: int, column: int, text: str, *style: Any) -> int:
    """`write` takes "{=...}" for a formula whatever its settings."""
    return int(sheet.write_string(row, column, text, *style)) if text else 0


def write_parquet(results: Iterable[Analysis], path: Path, columns: Mapping[str, type]) -> None:
    """The flat columns, and the whole result as JSON in the column `result`."""
    _write_parquet(path, None, {}, results, columns)


def revise_parquet(
    path: Path, edits: Edits, added: Iterable[Analysis], columns: Mapping[str, type]
) -> None:
    """Its rows, with the user's own columns and changes, and then the `added` ones."""
    with replacing(path) as new:
        _write_parquet(
            new, path if path.exists() and path.stat().st_size else None, edits, added, columns
        )


def amend_parquet(path: Path, amendments: Amendments) -> None:
    import pyarrow as pa
    from pyarrow import parquet

    with (
        replacing(path) as new,
        parquet.ParquetFile(path) as file,
        parquet.ParquetWriter(new, file.schema_arrow, compression="zstd") as writer,
    ):
        start = 0
        for batch in file.iter_batches(_GROUP):
            indices = range(start, start := start + len(batch))
            changed = {
                n: amendments[index] for n, index in enumerate(indices) if index in amendments
            }
            for name in (*next(iter(changed.values())).cells, "result") if changed else ():
                cells, field = batch[name].to_pylist(), batch.schema.field(name)
                for number, amendment in changed.items():
                    is_whole = name == "result"
                    whole = is_whole and json.dumps(json.loads(cells[number]) | amendment.keys)
                    cells[number] = whole or amendment.cells[name]
                place = batch.schema.get_field_index(name)
                batch = batch.set_column(place, field, pa.array(cells, field.type))
            writer.write_batch(batch)


def _write_parquet(
    path: Path,
    old: Path | None,
    edits: Edits,
    added: Iterable[Analysis],
    columns: Mapping[str, type],
) -> None:
    import pyarrow as pa
    from pyarrow import parquet

    kinds = {str: pa.string(), bool: pa.bool_(), int: pa.int64(), float: pa.float64()}
    ours = pa.schema({n: kinds[kind] for n, kind in {**columns, "result": str}.items()})
    rows = (_parquet_row(result, columns) for result in added)
    with ExitStack() as stack:
        file = stack.enter_context(parquet.ParquetFile(old)) if old else None
        schema = _joined(file.schema_arrow, ours) if file else ours
        writer = stack.enter_context(parquet.ParquetWriter(path, schema, compression="zstd"))
        try:
            for table in _edited(file, edits) if file else ():
                writer.write_table(_fitted(table, schema))
            while group := list(islice(rows, _GROUP)):
                writer.write_table(_fitted(pa.Table.from_pylist(group, ours), schema))
        except pa.ArrowException as error:
            raise InputError(
                f"{old or path} has a column whose type was changed, and cannot take new results: "
                f"{error}"
            ) from error


def _parquet_row(result: Analysis, columns: Mapping[str, type]) -> dict[str, Any]:
    """A column of metadata that mixes numbers and words holds text."""
    row = {
        n: v if v is None or columns.get(n) is not str else str(v) for n, v in flat(result).items()
    }
    return row | {"result": json.dumps(result.to_dict())}


def _joined(theirs: Any, ours: Any) -> Any:
    """Their columns and types, and then those of ours that they lack."""
    import pyarrow as pa

    fields = {
        f.name: ours.field(f.name) if f.name in ours.names and f.type == pa.null() else f
        for f in theirs
    }
    fields |= {f.name: f for f in ours if f.name not in fields}
    return pa.schema([f.with_nullable(True) for f in fields.values()], theirs.metadata)


def _fitted(table: Any, schema: Any) -> Any:
    import pyarrow as pa

    columns = [
        table[f.name].cast(f.type) if f.name in table.column_names else pa.nulls(len(table), f.type)
        for f in schema
    ]
    return pa.Table.from_arrays(columns, schema=schema)


def _edited(file: Any, edits: Edits) -> Iterator[Any]:
    import pyarrow as pa

    start = 0
    for batch in file.iter_batches(_GROUP):
        table, indices = pa.Table.from_batches([batch]), range(start, start + len(batch))
        start += len(batch)
        if moved := {n: item for n, index in enumerate(indices) if (item := edits.get(index))}:
            cells = {
                name: table[name].to_pylist()
                for name in ("source", "path", "result")
                if name in table.column_names
            }
            for number, item in moved.items():
                names = {"source": item.source, "path": item.place}
                whole = json.dumps(json.loads(cells["result"][number]) | names)
                for name, values in cells.items():
                    values[number] = printable(names[name]) if name in names else whole
            for name, values in cells.items():
                table = table.set_column(table.column_names.index(name), name, pa.array(values))
        yield table.filter([edits.get(index, True) is not None for index in indices])
