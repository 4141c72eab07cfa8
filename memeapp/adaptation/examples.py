"""A labels table's rows, joined to vectors of the encoders that are to be fitted on."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from tqdm import tqdm

from memeapp.adaptation.labels import BY_MODEL, read_labels
from memeapp.batch.formats import Stored, read_results
from memeapp.batch.inputs import Inputs, Item, item_at
from memeapp.batch.matching import RowIndex
from memeapp.batch.tables import TEXT_COLUMNS, Row, read_table
from memeapp.encoders.wording import normalise
from memeapp.pipeline.pipeline import Pipeline
from memeapp.runtime.workers import in_order
from memeapp.schema.errors import InputError
from memeapp.schema.features import Features
from memeapp.schema.results import Analysis
from memeapp.schema.tasks import Task


@dataclass(frozen=True)
class Example:
    file: str  # in full, so that a refit finds it from any folder
    caption: str  # empty if it was read from the picture
    labels: dict[str, int]
    features: Features
    tasks: Mapping[str, Task]  # by the names that `labels` has
    by_model: str = ""  # its name, if a model made the labels


def labelled_examples(
    pipeline: Pipeline,
    table: Path,
    results: Path | None,
    tell: Callable[[str], None],
    results_in: Callable[[Path], Iterable[Stored]] = read_results,
) -> list[Example]:
    """For its last method. Vectors come from `results` if that one's encoders made them."""
    base = pipeline.methods[-1]
    read = read_table(table)
    found = read_labels(read)
    for note in (*read.notes, *found.notes):
        tell(note)
    labels = found.by_line
    rows = [row for row in read if labels[row.line]]
    stored = _stored(rows, table, results, results_in(results)) if results else {}
    files = {row.line: _file(row, table, stored.get(row.line)) for row in rows}
    rows = _merged(rows, labels, files, table)
    features = {
        row.line: _recaptioned(pipeline, result, _caption(row))
        for row in rows
        if (result := stored.get(row.line)) and base.can_read(result.features or Features())
    }
    unread = [row for row in rows if row.line not in features]
    items = [_picture(row, table, files[row.line], stored.get(row.line)) for row in unread]
    for row, result in zip(unread, _analyses(pipeline, items), strict=True):
        if result.features is None:
            raise InputError(f"{table}, line {row.line}: {row.file}: {result.error}")
        features[row.line] = result.features
    return [
        Example(
            files[row.line],
            _caption(row),
            labels[row.line],
            features[row.line],
            found.tasks,
            row.cells.get(BY_MODEL, ""),
        )
        for row in rows
    ]


def _stored(
    rows: Sequence[Row], table: Path, results: Path, held: Iterable[Stored]
) -> dict[int, Analysis]:
    found = []
    for stored in held:
        if stored.result is None:
            raise InputError(
                f"{results} is a table, which holds no vectors. Give JSON Lines or Parquet."
            )
        if stored.result.features:
            found.append(stored.result)
    by_line: dict[int, Analysis] = {}
    # Two runs may share a source, and a real place may lack the link through which a row names it.
    for named in ({r.path or r.source or "": r for r in found}, {r.source or "": r for r in found}):
        index = RowIndex([row for row in rows if row.line not in by_line], table)
        for name, matched in index.match_all(named).items():
            by_line |= {row.line: named[name] for row in matched}
    return by_line


def _merged(
    rows: Sequence[Row], labels: dict[int, dict[str, int]], files: dict[int, str], table: Path
) -> list[Row]:
    """One row for each picture and caption, so that no meme is on both sides of a fold."""
    firsts: dict[tuple[str, str], Row] = {}
    for row in rows:
        first = firsts.setdefault((files[row.line], normalise(_caption(row))), row)
        for task, value in labels[row.line].items():
            if labels[first.line].setdefault(task, value) != value:
                raise InputError(
                    f'{table}, lines {first.line} and {row.line}: both are "{row.file}", and they '
                    f"differ in {task}. Keep one."
                )
    return list(firsts.values())


def _file(row: Row, table: Path, result: Analysis | None) -> str:
    """It is looked for where its result says, from the table's folder, then from the current one."""
    source = (result.path or result.source if result else None) or row.file
    places, file = [source, result.source or source] if result else [], row.file.replace("\\", "/")
    found = filter(
        os.path.isfile, [*places, str(table.parent / row.file), str(table.parent / file), file]
    )
    return os.path.abspath(next(found, source))


def _picture(row: Row, table: Path, file: str, result: Analysis | None) -> Item:
    if (item := item_at(file)) is None:
        raise InputError(f'{table}, line {row.line}: "{row.file}" {_lack(result)}')
    read = result.text.value if result and result.text else None
    return replace(item, text=_caption(row) or read)


def _recaptioned(pipeline: Pipeline, result: Analysis, given: str) -> Features:
    features, read = result.features or Features(), result.text.value if result.text else None
    changed = given and normalise(given) != normalise(read or "")
    outdated = features.captions and pipeline.methods[-1].caption_encoder not in features.captions
    if not (changed or outdated):
        return features
    if not (caption := given or read):
        raise InputError(
            f"The result for {result.source} has another encoder's vector of its caption, and not "
            "the caption. Analyse it again, or leave out --results."
        )
    return pipeline.beside(result.post).with_caption(features, caption)


def _lack(result: Analysis | None) -> str:
    if result and result.features:
        encoder = next(iter(result.features.pictures))
        return f"is not a file here, and its result has vectors of another encoder, {encoder}."
    return "is not a file here, nor among the --results."


def _analyses(pipeline: Pipeline, items: Sequence[Item]) -> Iterable[Analysis]:
    """Not through `Batch`, whose twins come back with the default encoders' vectors alone."""

    def analyze(item: Item) -> Analysis:
        try:
            return pipeline.analyze_inline(inputs.read(item), item.text)
        except InputError as error:
            return pipeline.failure(item.source, error)

    with closing(Inputs()) as inputs:
        results = in_order(analyze, items, pipeline.workers)
        yield from tqdm(results, total=len(items), disable=None if items else True)


def _caption(row: Row) -> str:
    return row.first(TEXT_COLUMNS) or ""
