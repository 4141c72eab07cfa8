"""The share of memes with a verdict, in all and by group: as the model counts it, and corrected."""

import csv
import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from memeapp.batch.columns import printable
from memeapp.batch.tables import as_text_cell
from memeapp.collection.arrays import Arrays, Ids, Mask
from memeapp.collection.conditions import Condition, conditions
from memeapp.collection.corrections import Corrections
from memeapp.collection.database import Database
from memeapp.collection.queries import Query, matching
from memeapp.collection.study.groups import Grouping, grouping
from memeapp.collection.study.intervals import LEAST_CODED, Interval, Numbers, corrected, wilson
from memeapp.collection.study.questions import Verdict, judged, verdicts_named
from memeapp.collection.study.sample import Sample
from memeapp.schema.errors import UsageError
from memeapp.schema.options import listed
from memeapp.schema.tasks import OWN

FIGURES: dict[str, type] = {
    **{"memes": int, "count": int, "share": float, "low": float, "high": float},
    **{"coded": int, "corrected": float, "corrected_low": float, "corrected_high": float},
}
_MOST_SKIPPED = 0.1  # of the sample, as far as coders have come


@dataclass(frozen=True)
class Share:
    labels: tuple[str, ...]  # one for each grouping
    memes: int
    count: int
    model: Interval
    coded: int
    corrected: Interval | None


@dataclass(frozen=True)
class Shares:
    verdict: Verdict
    by: list[Grouping]
    where: Sequence[Condition]
    overall: Share | None  # None if no meme is left
    groups: list[Share]
    remarks: list[str]

    @property
    def columns(self) -> list[str]:
        taken = ("verdict", *FIGURES)
        titles = (f"metadata_{g.title}" if g.title in taken else g.title for g in self.by)
        return ["verdict", *titles, *FIGURES]

    @property
    def listed(self) -> list[Share]:
        """What a table shows: each group, or without groups the whole."""
        return self.groups if self.by or not self.overall else [self.overall]

    def rows(self) -> list[dict[str, Any]]:
        rows = []
        for share in self.listed:
            model, fixed = (
                [round(end, 6) for end in each] if each else [None] * 3
                for each in (share.model, share.corrected)
            )
            cells = self.verdict.name, *share.labels, share.memes, share.count, *model
            rows.append(dict(zip(self.columns, (*cells, share.coded, *fixed), strict=True)))
        return rows


@dataclass(frozen=True)
class _Evidence:
    """What the validation sample says of one verdict."""

    answers: Numbers  # by meme, the share of its coders who gave the verdict; NaN if uncoded
    last: int  # the newest meme that it speaks for
    remarks: list[str]


def shares(
    database: Database,
    verdict: Verdict,
    by: Sequence[str] = (),
    per: str | None = None,
    where: Sequence[Condition] = (),
) -> Shares:
    if len(by) > 2:
        raise UsageError("Group by one column or two, such as a date and a channel.")
    with database.reading():
        model = judged(database, verdict)
        wanted = matching(database, Query(where=tuple(where))) & ~Arrays(database).marked("failed")
        among = model.known & wanted
        groupings = list(
            {g.title: g for g in (grouping(database, n, per, among) for n in by)}.values()
        )
        evidence = _evidence(database, verdict, among)
    if per and not any(each.period for each in groupings):
        raise UsageError(f"To count by the {per}, group by a column of dates.")

    def share(labels: tuple[str, ...], ids: Ids) -> Share:
        count, fixed = int(model.given[ids].sum()), None
        coded = ids[~np.isnan(evidence.answers[ids])]
        if len(coded) >= LEAST_CODED and ids.max() <= evidence.last:
            scores, mean = model.scores[coded].astype(float), model.scores[ids].mean(dtype=float)
            fixed = corrected(evidence.answers[coded], scores, float(mean), len(ids))
        return Share(labels, len(ids), count, wilson(count / len(ids), len(ids)), len(coded), fixed)

    ids = np.flatnonzero(among)
    if not len(ids):
        return Shares(verdict, groupings, where, None, [], ["No meme matches."])
    overall, groups = share((), ids), [share(*each) for each in _split(ids, groupings)]
    remarks = list(evidence.remarks)
    if unjudged := int(np.sum(wanted & ~among)):
        is_own = verdict.question.name.startswith(f"{OWN}_")
        remarks.append(
            f"Left out, as they have no verdict on {verdict.question.plain_name}: {unjudged:,} of "
            f"{int(wanted.sum()):,} memes." + " Apply the label again to count them." * is_own
        )
    if overall.coded and any(each.coded < LEAST_CODED for each in (overall, *groups)):
        remarks.append(f"A share is corrected only where {LEAST_CODED} of its memes are coded.")
    return Shares(verdict, groupings, where, overall, groups, remarks)


def shares_named(
    database: Database,
    verdicts: str | Iterable[str],
    by: str | Iterable[str],
    per: str | None,
    where: str | Iterable[str],
) -> list[Shares]:
    """From the words that users write."""
    if not (meant := verdicts_named(database, listed(verdicts))):
        raise UsageError("Name a verdict, such as flagged, hate or sentiment=negative.")
    columns, met = [by] if isinstance(by, str) else list(by), conditions(where)
    return [shares(database, verdict, columns, per, met) for verdict in meant]


def as_csv(found: Sequence[Shares]) -> str:
    text = io.StringIO()
    for cells in [found[0].columns, *(row.values() for each in found for row in each.rows())]:
        csv.writer(text).writerow(
            as_text_cell(printable(c)) if isinstance(c, str) else c for c in cells
        )
    return "\ufeff" + text.getvalue()


def _split(ids: Ids, groupings: list[Grouping]) -> list[tuple[tuple[str, ...], Ids]]:
    if not groupings:
        return []
    keys = np.ravel_multi_index(
        [g.members[ids] for g in groupings], [len(g.labels) for g in groupings]
    )
    order = np.argsort(keys, kind="stable")
    parts = np.split(ids[order], np.flatnonzero(np.diff(keys[order])) + 1)
    return [(tuple(g.labels[g.members[part[0]]] for g in groupings), part) for part in parts]


def _evidence(database: Database, verdict: Verdict, among: Mask) -> _Evidence:
    sample, question = Sample(database), verdict.question
    answers, remarks = np.full(len(Arrays(database)), np.nan), list[str]()
    if (draw := sample.drawn()) is None or question not in draw.questions:
        return _Evidence(answers, 0, remarks)
    coded = sample.coded(draw, question)
    counts = coded.votes.sum(1)
    given = coded.votes[:, question.answers.index(verdict.answer)]
    answers[draw.memes[counts > 0]] = given[counts > 0] / counts[counts > 0]
    reached = int(np.flatnonzero(coded.seen).max(initial=-1)) + 1
    skipped = reached - int(coded.seen.sum())
    if skipped > _MOST_SKIPPED * reached:
        remark = (
            f"No share is corrected, as coders skipped {skipped:,} of the sample's first "
            f"{reached:,} memes, and the rest may not be random. Have those coded too."
        )
        return _Evidence(answers, 0, [remark])
    if unanswered := reached - int(np.sum(counts > 0)):
        remarks.append(
            f"Coders skipped, or could not tell, {unanswered:,} of {reached:,} memes. The correction "
            "takes those to be like the others."
        )
    if added := int(among[draw.last + 1 :].sum()):
        remarks.append(
            f"Memes added since the sample was drawn: {added:,}. Shares that include any are not "
            "corrected. Draw again, which keeps every answer."
        )
    is_own = question.name.startswith(f"{OWN}_")
    taught = list(Corrections(database).answers(question.title)) if is_own else []
    if both := int(np.sum(~np.isnan(answers[taught]))):
        remarks.append(
            f"Coded memes that were also labelled to teach this label: {both:,}. The model knows "
            "those better than the rest, which flatters it, and can make the interval too narrow."
        )
    return _Evidence(answers, draw.last, remarks)
