"""The library's face of a collection."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Self

from memeapp.analyzer import Analyzer, pipeline_of
from memeapp.batch.inputs import real_place
from memeapp.batch.metadata import MetadataTable
from memeapp.collection import frames
from memeapp.collection.arrays import Arrays
from memeapp.collection.codebook import Codebook
from memeapp.collection.conditions import conditions
from memeapp.collection.corrections import Corrections
from memeapp.collection.database import Database, is_database
from memeapp.collection.decisions import Decisions
from memeapp.collection.describing import described, library_stages
from memeapp.collection.exports import export
from memeapp.collection.groups import Grouper
from memeapp.collection.importing import add_all, import_file
from memeapp.collection.joining import join_table
from memeapp.collection.memes import Entry, Memes
from memeapp.collection.metadata import MetadataIndex
from memeapp.collection.queries import Found, Query, find
from memeapp.collection.rescoring import Rescorer, batches, drop_unused_labels
from memeapp.collection.study.methods import methods
from memeapp.collection.study.shares import FIGURES, shares_named
from memeapp.collection.study.validation import Validation
from memeapp.collection.summary import Summary
from memeapp.collection.themes import Theme, Themes
from memeapp.collection.vectors import VectorIndex
from memeapp.schema.errors import InputError, UsageError
from memeapp.schema.results import Analysis

if TYPE_CHECKING:
    import pandas as pd

PathLike = str | os.PathLike[str]
Names = str | Iterable[str]


class Collection:
    """Results to search, count and export.

    Its methods, `codebook` and `sample` are the library's. Its other attributes, and `find`, are
    for memeapp's own interfaces, and may change in any release.
    """

    def __init__(self, database: Database) -> None:
        self.database, self.arrays = database, Arrays(database)
        self.memes, self.vectors = Memes(database), VectorIndex(database)
        self.decisions, self.corrections = Decisions(database), Corrections(database)
        self.summary, self.metadata = Summary(database), MetadataIndex(database)
        self.codebook, self.themes = Codebook(database), Themes(database)
        self.sample = Validation(database)

    @classmethod
    def open(cls, path: PathLike, *, create: bool = False) -> Self:
        """A collection's file, or a result file, which is read into a scratch collection."""
        path = Path(path).expanduser()
        if create or is_database(path):
            return cls(Database(path, create))
        collection = cls(Database(None))
        try:
            import_file(collection.database, path)
        except BaseException:
            collection.close()
            raise
        return collection

    def __len__(self) -> int:
        return len(self.memes.ids())

    def __iter__(self) -> Iterator[Analysis]:
        return (meme.result for meme in self.memes.each())

    def add(self, results: PathLike | Iterable[Analysis]) -> None:
        """Results, or those of a file. One that is here already is not added twice."""
        if self.database.path is None:
            raise UsageError("A result file cannot be added to. Export it as NAME.db first.")
        if isinstance(results, str | os.PathLike):
            import_file(self.database, Path(results).expanduser())
        else:
            add_all(self.database, (Entry(result, _file_of(result)) for result in results))
        self.group()

    def add_metadata(self, path: PathLike, *, dates: str | None = None) -> list[str]:
        """Joins a table of posts, or Telegram's result.json, to the memes. Returns remarks on it."""
        table = MetadataTable(Path(path).expanduser(), dates)
        return join_table(self.database, table, lambda: pipeline_of(Analyzer()))

    def search(
        self,
        words: str = "",
        *,
        shows: str | None = None,
        like: Analysis | None = None,
        where: Names = (),
        limit: int = 20,
        offline: bool = False,
    ) -> list[Analysis]:
        """The memes with these words: the best match first, the one whose picture best `shows`
        what is described, or the most `like` a picture. `shows` pulls a bundle unless `offline`."""
        if like and shows is not None:
            raise UsageError("Search by a description or by a picture, and not by both.")
        if limit < 1:
            raise UsageError("The limit must be 1 or more.")
        if like and not (like.features and like.features.pictures):
            raise InputError(like.error or "That result has no picture to compare with.")
        sought = like.features.pictures if like and like.features else None
        if shows is not None:
            sought = described(library_stages(offline), self.vectors, shows)
        found = self.find(
            Query(words, where=conditions(where), sort="relevance", like=sought, nearest=limit)
        )
        if found.incomparable and not len(found.ids):
            raise InputError("Another encoder saw the collection's pictures. Analyse them again.")
        return [meme.result for meme in self.memes.each(found.ids[:limit])]

    def find_themes(self, count: int | None = None) -> list[Theme]:
        """Groups the memes into topics, the largest first, and keeps them as `theme_id`."""
        return self.themes.find(count)

    def rescore(self, analyzer: Analyzer, progress: Callable[[int], object] = int) -> int:
        """Judges the stored vectors with the analyzer's `method`. Returns how many memes it could."""
        rescorer = Rescorer(self.database, pipeline_of(analyzer))
        count = sum(map(rescorer.rescore, batches(self.memes.ids(), progress)))
        drop_unused_labels(self.database)
        return count

    def to_pandas(self) -> "pd.DataFrame":
        """A row for each meme: the flat columns, its metadata and the decision on it."""
        return frames.to_pandas(self.database)

    def shares(
        self, verdicts: Names, *, by: Names = (), per: str | None = None, where: Names = ()
    ) -> "pd.DataFrame":
        """How many memes have each verdict, with 95% intervals, and corrected where coders checked."""
        import pandas as pd

        found = shares_named(self.database, verdicts, by, per, where)
        rows = [row for each in found for row in each.rows()]
        frame = pd.DataFrame(rows, columns=found[0].columns).astype(FIGURES)
        frame.attrs["remarks"] = list(dict.fromkeys(r for each in found for r in each.remarks))
        return frame

    def methods(self) -> str:
        """A paragraph for a paper: the versions, the validation sample and the intervals."""
        return methods(self.database)

    def export(self, path: PathLike, what: str = "results") -> list[str]:
        """The "results", "decisions", "labels", "sheet" or "answers". Returns any remarks."""
        path = Path(path).expanduser()
        if self.database.path and path.exists() and path.samefile(self.database.path):
            raise UsageError("That would overwrite the collection. Name another file.")
        if self.database.path is None and path.suffix.lower() == ".db":
            self.group()
        return export(self.database, path, what)

    def find(self, query: Query) -> Found:
        return find(self.database, query)

    def group(self) -> None:
        """Finds the reposts and templates of the memes that were added without."""
        Grouper(self.database).catch_up()

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _file_of(result: Analysis) -> str | None:
    source = result.source or ""
    return result.path or (real_place(source) if os.path.isfile(source) else None)
