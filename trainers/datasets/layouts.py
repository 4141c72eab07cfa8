"""Meme datasets other than the default's: Memotion 1 and 2, MAMI, and a user's own table."""

import re
import sys
import zlib
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path, PurePosixPath

from memeapp.adaptation.labels import labels_of, read_labels
from memeapp.batch.tables import FILE_COLUMNS, TEXT_COLUMNS, Row, read_table
from memeapp.schema.errors import InputError
from memeapp.schema.tasks import MISOGYNY_TYPES, TASKS
from trainers.datasets.examples import Example

_MEMOTION = {
    ("humour", "humour"): "not_funny funny very_funny hilarious",
    ("sarcasm", "sarcasm"): "not_sarcastic general twisted_meaning very_twisted",
    ("sarcastic", "sarcasm"): "not_sarcastic little_sarcastic very_sarcastic extremely_sarcastic",
    ("offensive", "offence"): "not_offensive slight very_offensive hateful_offensive",
    ("motivational", "motivation"): "not_motivational motivational",
    ("overall_sentiment", "sentiment"): "negative neutral positive",
}
_SPLIT_WORDS = {
    "train": ("train", "training", "trainset"),
    "validation": ("val", "valid", "validation", "valset", "dev", "development", "devset"),
    "test": ("test", "testing", "testset", "testdata"),
}
_NOT_PICTURES = (".csv", ".tsv", ".txt", ".json", ".xml", ".xlsx", ".zip")


def memotion(folder: Path) -> list[Example]:
    """Memotion 1's `labels.csv`, or Memotion 2's `memotion_train.csv` and its like."""
    tables = sorted([*folder.rglob("labels.csv"), *folder.rglob("memotion_*.csv")])
    return _examples(
        folder, tables, ("image_name", "id"), lambda row, _: memotion_labels(row.cells)
    )


def own_table(data: Path) -> list[Example]:
    """A labels table (or a folder with `labels.csv`), with its pictures beside or below it."""
    table = data / "labels.csv" if data.is_dir() else data
    labels = read_labels(read_table(table))
    for note in labels.notes:
        print(note, file=sys.stderr)
    choices = [name for name, task in labels.tasks.items() if task.labels and name not in TASKS]
    if choices:
        print(
            f"Left out, as only memeapp adapt learns them: {', '.join(choices)}.", file=sys.stderr
        )

    def flags(row: Row, _: Path) -> dict[str, int]:
        return {name: v for name, v in labels.by_line[row.line].items() if name not in choices}

    return _examples(table.parent, [table], FILE_COLUMNS, flags)


def mami(folder: Path) -> list[Example]:
    """`training.csv`, and `Test.csv` with `test_labels.txt` (no header) if they are there."""
    tables = [
        path for path in sorted(folder.rglob("*.csv")) if path.stem.lower() in ("training", "test")
    ]
    answers = {}
    for path in folder.rglob("test_labels.txt"):
        for name, *flags in (
            line.split() for line in path.read_text("utf-8-sig").splitlines() if line.strip()
        ):
            answers[name] = dict(zip(("misogyny", *MISOGYNY_TYPES), flags, strict=True))

    def labels(row: Row, path: Path) -> dict[str, int]:
        return labels_of(Row(row.line, row.file, row.cells | answers.get(row.file, {})), {}, path)

    return _examples(folder, tables, ("file_name",), labels)


LAYOUTS = {"memotion": memotion, "mami": mami, "csv": own_table}


class Pictures(Mapping[str, Path]):
    """The pictures under some folders, by stem: copies of a dataset differ in file type."""

    def __init__(self, *folders: Path) -> None:
        self._files: dict[str, list[Path]] = {}
        for path in sorted({path for folder in folders for path in folder.rglob("*")}):
            if path.suffix.lower() not in _NOT_PICTURES and path.is_file():
                self._files.setdefault(path.stem, []).append(path)

    def __getitem__(self, stem: str) -> Path:
        return _only(stem, self._files[stem])

    def __iter__(self) -> Iterator[str]:
        return iter(self._files)

    def __len__(self) -> int:
        return len(self._files)

    def named(self, name: str) -> Path | None:
        """The picture that a table means. Its folders, then its ending, choose among namesakes."""
        given = PurePosixPath(name)
        files = self._files.get(given.stem, [])
        depth = len(given.parts)
        files = [f for f in files if f.parts[-depth:-1] == given.parts[:-1]] or files
        if len({file.parent for file in files}) == 1:
            files = [file for file in files if file.name == given.name] or files
        return _only(name, files) if files else None


def pictures_by_stem(folder: Path) -> Pictures:
    return Pictures(folder)


def _only(name: str, files: list[Path]) -> Path:
    if len(files) > 1:
        raise InputError(
            f'"{name}" fits both {files[0]} and {files[1]}. Move one away, or name it by its path.'
        )
    return files[0]


def memotion_labels(cells: Mapping[str, str]) -> dict[str, int]:
    labels = {}
    for (column, task), scale in _MEMOTION.items():
        value = cells.get(column, "")
        value = value.removeprefix("very_") if task == "sentiment" else value
        if value in scale.split():
            labels[task] = scale.split().index(value)
    return labels


def _examples(
    folder: Path,
    tables: list[Path],
    file_columns: tuple[str, ...],
    labels: Callable[[Row, Path], dict[str, int]],
) -> list[Example]:
    def read(table: Path) -> Iterator[Example]:
        named = _split_named(table.stem)
        # Memotion 2 numbers each split's pictures from 1, in a folder named after the split.
        by_split = {p: _split_named(p.name) for p in folder.rglob("*_images") if p.is_dir()}
        if named and any(by_split.values()):
            pictures = Pictures(*(p for p, split in by_split.items() if split == named))
        else:
            pictures = Pictures(folder)
        for row in read_table(table, file_columns):
            name = row.file.replace("\\", "/")
            beside = table.parent / name
            picture = beside if beside.is_file() else pictures.named(name)
            if picture is None:
                raise InputError(
                    f"{table}, line {row.line}: there is no picture {row.file} under {folder}."
                )
            split = _split_named(row.cells.get("split", "")) or (
                named if named != "train" else None
            )
            text = row.first((*TEXT_COLUMNS, "ocr_text")) or ""
            if found := labels(row, table):
                yield Example("own", split or "", text, found, picture)

    examples = [example for table in tables for example in read(table)]
    if not examples:
        raise InputError(f"Found no labelled memes of this layout under {folder}.")
    return _with_splits(examples)


def _split_named(name: str) -> str | None:
    words = [word.lower() for word in re.findall("[A-Z]?[a-z]+|[A-Z]+", name)]
    return next((split for split, names in _SPLIT_WORDS.items() if set(names) & set(words)), None)


def _with_splits(examples: list[Example]) -> list[Example]:
    """A split that the data does not define takes a seventh of the training memes."""
    missing = [split for split in ("validation", "test") if all(e.split != split for e in examples)]
    given = [e for e in examples if e.split not in ("", "train")]
    rest = sorted(
        (e for e in examples if e.split in ("", "train")),
        key=lambda e: zlib.crc32(Path(str(e.picture)).name.encode()),
    )
    cycle = [*missing, *["train"] * (7 - len(missing))]
    return given + [
        Example(e.source, cycle[i % 7], e.text, e.labels, e.picture) for i, e in enumerate(rest)
    ]
