"""The files in which a blocklist travels: whole, or as the PDQ hashes that other tools read."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

from memeapp.batch.sheets import SEPARATORS
from memeapp.batch.tables import as_text_cell, column_name, from_text_cell
from memeapp.reposts.blocklist import Entry
from memeapp.reposts.fingerprint import Fingerprint
from memeapp.runtime.files import replacing
from memeapp.schema.encodings import open_text
from memeapp.schema.errors import InputError, UsageError

_FIELDS = ("pdq", "note", "added", "fingerprint")
_HASH = re.compile(r'(?:(?:pdq|hash)[\s,:=]+)?"?([0-9a-f]{64})"?(?:[\s,;]+(.*))?', re.I)
_HEADING = re.compile(r"[\w\s\",;-]*(?:pdq|hash)[\w\s\",;-]*", re.I)


def holds_hashes_only(path: Path) -> bool:
    return path.suffix.lower() in ("", ".txt", ".pdq")


def write_entries(entries: Iterable[Entry], path: Path) -> tuple[int, int]:
    """How many were written, and how many left out for want of a hash."""
    if path.suffix.lower() not in (".csv", ".jsonl") and not holds_hashes_only(path):
        raise UsageError(
            "Export to a .txt file for PDQ hashes, or to .csv or .jsonl for everything."
        )
    written = left_out = 0
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file) if path.suffix.lower() == ".csv" else None
        if table:
            file.write("\ufeff")  # or Excel guesses the notes' encoding
            table.writerow(_FIELDS)
        for entry in entries:
            hash_ = entry.pdq.hex() if entry.pdq else None
            if table:
                table.writerow(
                    (hash_, as_text_cell(entry.note or ""), entry.added, entry.fingerprint)
                )
            elif not holds_hashes_only(path):
                values = hash_, entry.note, entry.added, entry.fingerprint
                file.write(json.dumps(dict(zip(_FIELDS, values, strict=True))) + "\n")
            elif hash_:
                file.write(hash_ + "\n")
            else:
                left_out += 1
                continue
            written += 1
    return written, left_out


def read_entries(path: Path) -> Iterator[Entry]:
    """From what `write_entries` wrote, however it was saved since, or from lines of PDQ hashes."""
    number = 1
    try:
        for number, record in _records(path):
            fields = (
                _line_fields(record.strip(), number == 1) if isinstance(record, str) else record
            )
            yield from [] if fields is None else [_entry(fields)]
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.") from error
    except (ValueError, csv.Error) as error:
        cause = str(error).rstrip(".")
        raise InputError(f"{path}, line {number}: {cause}. Nothing was imported.") from error


def _records(path: Path) -> Iterator[tuple[int, dict[str, Any] | str]]:
    """By line: the cells of a table of whole entries, or else the line itself."""
    with open_text(path) as file:
        first = file.readline()
        separator = max(SEPARATORS, key=first.count)
        names = [column_name(name.strip('"\r\n')) for name in first.split(separator)]
        if not {"pdq", "fingerprint"} <= set(names):
            yield from enumerate(chain([first], file), 1)
            return
        table = csv.DictReader(file, names, delimiter=separator)
        for row in (row for row in table if any(row.values())):
            yield table.line_num + 1, row | {"note": from_text_cell(row.get("note") or "")}


def _line_fields(line: str, is_first: bool) -> dict[str, Any] | None:
    if line.startswith("{"):
        return dict(json.loads(line))
    if found := _HASH.fullmatch(line):
        return {"pdq": found[1], "note": found[2]}
    if line and not line.startswith("#") and not (is_first and _is_heading(line)):
        raise InputError("It does not start with a PDQ hash, which is 64 hexadecimal digits.")
    return None


def _is_heading(line: str) -> bool:
    return (
        len(line) < 200 and bool(_HEADING.fullmatch(line)) and not re.search("[0-9a-f]{16}", line)
    )


def _entry(fields: Mapping[str, Any]) -> Entry:
    hash_, note, added, packed = values = [fields.get(name) or None for name in _FIELDS]
    if not all(isinstance(value, str | None) for value in values):
        raise InputError(f"Each of {', '.join(_FIELDS)} must be text.")
    if not (packed or hash_) or (hash_ and not re.fullmatch("[0-9a-fA-F]{64}", hash_)):
        raise InputError("It has no PDQ hash of 64 hexadecimal digits, and no fingerprint.")
    if packed:
        Fingerprint.unpack(packed)
    return Entry(packed, bytes.fromhex(hash_) if hash_ else None, note, added)
