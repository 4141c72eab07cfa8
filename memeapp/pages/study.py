"""Shares, agreement and methods, as the app and the report show them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from markupsafe import Markup

from memeapp import pages
from memeapp.collection.database import Database
from memeapp.collection.metadata import MetadataIndex
from memeapp.collection.study.agreement import Agreement, agreements
from memeapp.collection.study.methods import methods
from memeapp.collection.study.questions import Question, Verdict, questions, verdicts_named
from memeapp.collection.study.sample import Sample
from memeapp.collection.study.shares import Shares, shares
from memeapp.collection.verdict_columns import verdict_column
from memeapp.pages import plots
from memeapp.schema.options import listed

_USUAL = ("flagged", "misogyny", "sentiment=negative")  # in a report, without a sample
_MOST_COLUMNS = 3  # that a report groups by, besides time
_MOST_TABLED = 500  # groups


@dataclass(frozen=True)
class Charted:
    """What a report is asked to chart. What is left empty is chosen for the collection."""

    verdicts: Sequence[str] = ()
    by: Sequence[str] = ()
    per: str | None = None


def chart(found: Shares) -> Markup:
    if found.overall is None:
        return Markup(pages.render("meme", "message", "No meme matches."))
    over_time = plots.over_time(found)
    by_group = None if over_time else plots.by_group(found)
    return Markup(pages.render("study", "chart", found, over_time, by_group, _MOST_TABLED))


def agreement_table(found: Mapping[Question, Agreement]) -> list[list[str]]:
    """With its header: a row for each figure, and a column for each verdict."""

    def figure(value: float | None, form: str = ".2f") -> str:
        return "-" if value is None else format(value, form)

    def column(each: Agreement) -> dict[str, str]:
        ends = f" ({figure(each.alpha_low)} to {figure(each.alpha_high)})"
        return {
            "Memes coded": figure(each.coded, ","),
            "By two coders or more": figure(each.coded_twice, ","),
            "Coders agree": figure(each.coders_agree, ".1%"),
            "Krippendorff's alpha (95%)": figure(each.alpha) + ends * (each.alpha_low is not None),
            "Cohen's kappa": figure(each.kappa),
            "The model agrees with a coder": figure(each.model_agrees, ".1%"),
            "The model's kappa": figure(each.model_kappa),
            "The model's precision": figure(each.model_precision),
            "The model's recall": figure(each.model_recall),
        }

    columns = list(map(column, found.values()))
    rows = ([name, *(each[name] for each in columns)] for name in (columns[0] if columns else ()))
    return [["", *(question.title for question in found)], *rows]


def usual_verdicts(database: Database) -> list[Verdict]:
    """Those of the validation sample, if there is one."""
    if (draw := Sample(database).drawn()) and draw.questions:
        return [verdict for question in draw.questions for verdict in question.verdicts]
    known = [verdict for question in questions(database) for verdict in question.verdicts]
    return [verdict for name in _USUAL for verdict in known if verdict.name == name] or known[:1]


def usual_columns(database: Database) -> list[str]:
    """The date of posting, and the columns that make few groups."""
    index = MetadataIndex(database)
    columns = index.columns()
    dates = [column.name for column in columns if column.kind == "date"]
    dates.sort(key=lambda title: any(word in title.lower() for word in ("edit", "updat", "scrap")))
    sizes = {c.name: len(index.values(c, plots.MOST_ROWS + 1)) for c in columns if c.kind == "text"}
    few = [t for t, size in sizes.items() if 1 < size <= plots.MOST_ROWS and not t.endswith("_id")]
    return dates[:1] + sorted(few, key=sizes.__getitem__)[:_MOST_COLUMNS]


def report_sections(database: Database, asked: Charted) -> Markup:
    verdicts = verdicts_named(database, listed(asked.verdicts)) or usual_verdicts(database)
    found, columns = agreements(database), asked.by or usual_columns(database)
    dated = [name for name in columns if _holds_dates(database, name)]
    ways = [([name], asked.per if name in dated else None) for name in columns] or [([], None)]
    is_wanted = columns or found or asked.verdicts
    charts = (
        [chart(shares(database, v, *way)) for v in verdicts for way in ways] if is_wanted else []
    )
    table = agreement_table(found) if any(each.coded for each in found.values()) else None
    return Markup(pages.render("study", "sections", charts, table, methods(database)))


def _holds_dates(database: Database, name: str) -> bool:
    column = MetadataIndex(database).find(name)
    return bool(column and column.kind == "date" and not verdict_column(database, name))
