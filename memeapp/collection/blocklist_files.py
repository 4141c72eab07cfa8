"""The files in which a blocklist travels: whole, or as the PDQ hashes that other tools read."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

from memeapp.batch.tables import as_text_cell, from_text_cell
from memeapp.reposts.blocklist import Entry
from memeapp.reposts.fingerprint import Fingerprint
from memeapp.runtime.files import replacing
from memeapp.schema.errors import InputError

_FIELDS = ("pdq", "note", "added", "fingerprint")
_HASH = re.compile(r'(?:(?:pdq|hash)[\s,:=]+)?"?([0-9a-f]{64})"?(?:[\s,;]+(.*))?', re.I)
_HEADING = re.compile(r"[\w\s\",;-]*(?:pdq|hash)[\w\s\",;-]*", re.I)


def holds_hashes_only(path: Path) -> bool:
    return path.suffix.lower() not in (".csv", ".jsonl", ".json")


def write_entries(entries: Iterable[Entry], path: Path) -> tuple[int, int]:
    """How many were written, and how many left out for want of a hash."""
    written = left_out = 0
    with replacing(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        table = csv.writer(file) if path.suffix.lower() == ".csv" else None
        if table:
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
    """From any file that `write_entries` wrote, or from lines that start with a PDQ hash."""
    number = 1
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            first = file.readline()
            lines = chain([first], file)
            if first.strip() == ",".join(_FIELDS):
                table = csv.DictReader(lines)
                for row in table:
                    number = table.line_num
                    yield _entry(row | {"note": from_text_cell(row["note"] or "")})
                return
            for number, line in enumerate(map(str.strip, lines), 1):
                if line.startswith("{"):
                    yield _entry(json.loads(line))
                elif found := _HASH.fullmatch(line):
                    yield _entry({"pdq": found[1], "note": found[2]})
                elif line and not line.startswith("#") and not (number == 1 and _is_heading(line)):
                    raise InputError(
                        "It does not start with a PDQ hash, which is 64 hexadecimal digits."
                    )
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Nothing was imported.") from error
    except (ValueError, csv.Error) as error:
        cause = str(error).rstrip(".")
        raise InputError(f"{path}, line {number}: {cause}. Nothing was imported.") from error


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
