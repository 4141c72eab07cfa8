"""One self-contained page about a collection."""

from collections.abc import Sequence
from contextlib import closing
from functools import partial
from typing import Any

from markupsafe import Markup

from memeapp import __version__, pages
from memeapp.collection.arrays import Ids
from memeapp.collection.collection import Collection
from memeapp.collection.memes import Meme
from memeapp.collection.pictures import PictureFiles
from memeapp.collection.queries import Query
from memeapp.collection.standing import standing_of
from memeapp.pages.cards import kind_title, why
from memeapp.pages.study import Charted, report_sections
from memeapp.runtime.workers import cores, in_order
from memeapp.schema.errors import InputError

_TOPS = {
    "risk": "Highest risk",
    "misogyny_score": "Most likely misogynous",
    "hate_score": "Most likely hateful",
    "offence_score": "Most likely offensive",
    "sentiment_negative": "Most negative",
    "sentiment_positive": "Most positive",
}
_EXAMPLES, _FAILURES, _THUMBNAIL = 6, 1000, 280


def overview(collection: Collection) -> str:
    """The charts and how often reviewers agreed, which the app shows too."""
    summary = collection.summary
    agreement = [(kind_title(each.kind), each) for each in summary.agreement()]
    models = Markup(pages.render("opinions", "agreement", summary.agreement_by_model()))
    return pages.render(
        "report", "overview", summary.remarks(), summary.charts(), agreement, models
    )


def report(
    collection: Collection, name: str, pictures: bool = True, charted: Charted | None = None
) -> str:
    def cards(ids: Ids | Sequence[int]) -> list[dict[str, Any]]:
        memes = collection.memes.each(ids, features=False)
        with closing(PictureFiles()) as files:
            return list(in_order(partial(_card, files if pictures else None), memes, cores()))

    summary, answered = collection.summary, collection.arrays.names()
    templates = summary.templates(2 * _EXAMPLES)
    failed = collection.find(Query(only=("failed",), sort="added", ascending=True)).ids
    parts = {
        "name": name,
        "counts": summary.counts(),
        "overview": Markup(overview(collection)),
        "study": report_sections(collection.database, charted or Charted()),
        "tops": [
            (title, score, cards(collection.find(Query(sort=score, fold=True)).ids[:_EXAMPLES]))
            for score, title in _TOPS.items()
            if score in answered
        ],
        "templates": zip(templates, cards([each.example for each in templates]), strict=True),
        "failures": [meme.result for meme in collection.memes.each(failed[:_FAILURES], False)],
        "settings": summary.settings(),
        "version": __version__,
    }
    return pages.render("report", "report", parts)


def _card(files: PictureFiles | None, meme: Meme) -> dict[str, Any]:
    try:
        picture = pages.data_uri(files.picture(meme), _THUMBNAIL) if files else None
    except InputError:
        picture = None
    flagged = standing_of(meme.result).flagged
    return meme.row | {"picture": picture, "flagged": flagged, "why": why(meme.result)}
