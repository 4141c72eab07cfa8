"""A collection in figures. Each counts every meme, with its reposts, as a query's `matching` does."""

from dataclasses import dataclass

import numpy as np

from memeapp.collection.arrays import Arrays, Mask
from memeapp.collection.database import Database
from memeapp.collection.groups import originals, template_bundle
from memeapp.collection.queries import DECISIONS, decided
from memeapp.collection.standing import DISPUTED, OPINION, OWN_FLAG, REASON
from memeapp.collection.vectors import VectorIndex
from memeapp.schema.tasks import OWN, PART_TITLES, SENTIMENTS, TASKS, Task, all_tasks, own_task

UNKNOWN = "unknown"


@dataclass(frozen=True)
class Chart:
    title: str
    counts: dict[str, int]
    total: int


@dataclass(frozen=True)
class Template:
    key: int
    name: str
    size: int
    example: int  # a meme
    sentiments: dict[str, int]


@dataclass(frozen=True)
class Agreement:
    kind: str
    agreed: int
    reviewed: int


class Summary:
    def __init__(self, database: Database) -> None:
        self._database, self._arrays = database, Arrays(database)

    def counts(self) -> dict[str, int]:
        arrays = self._arrays
        with self._database.reading():
            current = arrays.marked("current")
            masks = {name: arrays.marked(name) for name in ("flagged", "unsure", "failed")}
            masks |= {name: decided(arrays, name) for name in (*DECISIONS, "decided")}
            masks["flagged_decided"] = masks["flagged"] & masks["decided"]
            distinct = _count(arrays.mask(originals(arrays)[current]))
        counts = {name: _count(mask & current) for name, mask in masks.items()}
        return counts | {"memes": _count(current), "reposts": _count(current) - distinct}

    def tasks(self) -> list[Task]:
        """Those that some result answers."""
        names = set(self._arrays.names())
        categories: dict[str, list[str]] = {}
        for name in sorted(name for name in names if name.startswith(f"{OWN}_")):
            task, _, category = name.partition("=")
            if f"{name}_score" in names:
                categories.setdefault(name, [])
            elif f"{task}_{category}" in names:
                categories.setdefault(task, []).append(category)
        own = [own_task(name.removeprefix(f"{OWN}_"), each) for name, each in categories.items()]
        return [task for task in all_tasks(own) if task.score_columns[0] in names]

    def own_labels(self) -> list[Task]:
        return [task for task in self.tasks() if task.part == OWN]

    def filters(self) -> dict[str, str]:
        """The columns that `Query.only` takes here, with their titles."""
        found = {"flagged": "Flagged", "unsure": "Unsure", "failed": "Failed"}
        for task in self.tasks():
            title = f"{TASKS[task.parent].title}: {task.title}" if task.parent else task.title
            labelled = {f"{task.name}={label}": f"{title}: {label}" for label in task.labels}
            found |= labelled or {task.name: title}
        if f"{REASON}blocklist" in self._arrays.names():
            found[f"{REASON}blocklist"] = "On the blocklist"
        if DISPUTED in self._arrays.names():
            found[DISPUTED] = "The second opinion differs"
        return found

    def sorts(self) -> dict[str, str]:
        """What `Query.sort` takes here, with titles."""
        found = {"risk": "Risk", "added": "Time added"}
        for task in self.tasks():
            titles = [f"{task.title}: {label}" for label in task.labels] or [task.title]
            found |= dict(zip(task.score_columns, titles, strict=True))
        return found

    def charts(self) -> list[Chart]:
        """One for each choice, and one for each part's flags."""
        arrays, charts = self._arrays, []
        with self._database.reading():
            current, tasks = arrays.marked("current"), self.tasks()
            for task in (task for task in tasks if task.labels):
                counts = {
                    label: _count(arrays.marked(f"{task.name}={label}") & current)
                    for label in task.labels
                }
                charts.append(Chart(task.title, counts, sum(counts.values())))
            for part, title in PART_TITLES.items():
                flags = [task for task in tasks if task.part == part and not task.labels]
                columns = {task.title: arrays[task.name] for task in flags}
                counts = {name: _count((each == 1) & current) for name, each in columns.items()}
                totals = (_count((each >= 0) & current) for each in columns.values())
                charts.append(Chart(title, counts, max(totals, default=0)))
        return [chart for chart in charts if chart.total]

    def templates(self, most: int) -> list[Template]:
        """The largest: every named template, and unknown ones with two memes or more."""
        with self._database.reading() as sql:
            column = np.nan_to_num(self._arrays["template"]).astype(np.intp)
            column *= self._arrays.marked("current")
            names = dict(sql.execute("SELECT -id, name FROM templates").fetchall())
            moods = {label: self._arrays.marked(f"sentiment={label}") for label in SENTIMENTS}
        keys, sizes = np.unique(column[column != 0], return_counts=True)
        shown = np.flatnonzero((sizes > 1) | (keys < 0))
        found = []
        for key in keys[shown[np.argsort(-sizes[shown], kind="stable")[:most]]].tolist():
            ids = np.flatnonzero(column == key)
            counts = {label: _count(mask[ids]) for label, mask in moods.items()}
            found.append(Template(key, names.get(key, UNKNOWN), len(ids), int(ids[0]), counts))
        return found

    def agreement(self) -> list[Agreement]:
        """For each kind of flag, and for the memes with none."""
        arrays = self._arrays
        with self._database.reading():
            kinds = [name for name in arrays.names() if name.startswith(REASON)]
            found = [self.agreed(kind.removeprefix(REASON), arrays.marked(kind)) for kind in kinds]
            cleared = ~arrays.marked("flagged") & ~arrays.marked("failed")
            found.append(self.agreed("not flagged", np.zeros_like(cleared), cleared))
        return [each for each in found if each.reviewed]

    def agreement_by_model(self) -> list[tuple[Agreement, Agreement]]:
        """With the fast models and with each large one, on the memes that it answered."""
        arrays, found = self._arrays, []
        with self._database.reading():
            own = arrays.marked(OWN_FLAG)
            for name in (name for name in arrays.names() if name.startswith(OPINION)):
                flagged, answered = arrays.marked(name), ~np.isnan(arrays[name])
                ours = self.agreed("memeapp", own & answered, ~own & answered)
                found.append(
                    (ours, self.agreed(name.removeprefix(OPINION), flagged, ~flagged & answered))
                )
        return [pair for pair in found if pair[0].reviewed]

    def agreed(self, kind: str, flagged: Mask, cleared: Mask | None = None) -> Agreement:
        """To remove or escalate agrees with a flag, and to keep with a meme that was cleared.

        Only memes that a reviewer looked at count: a decision on 100 reposts is one opinion.
        """
        arrays = self._arrays
        seen, kept = arrays.marked("opened") & arrays.marked("current"), decided(arrays, "keep")
        cleared = np.zeros_like(flagged) if cleared is None else cleared
        agreed = np.where(kept, cleared, flagged)
        return Agreement(kind, _count(seen & agreed), _count(seen & (flagged | cleared)))

    def settings(self) -> list[tuple[str, str, int]]:
        """The bundles and options, as JSON, and how many results each pair made."""
        with self._database.reading() as sql:
            made = self._arrays.analysed()
            numbers, counts = np.unique(self._arrays["settings"][made], return_counts=True)
            query = "SELECT bundles, options FROM settings WHERE id = ?"
            rows = [sql.execute(query, [int(number)]).fetchone() for number in numbers]
        return [(row[0], row[1], int(count)) for row, count in zip(rows, counts, strict=True)]

    def remarks(self) -> list[str]:
        """What a reader of the figures must know."""
        seen = {name: _count(mask) for name, mask in VectorIndex(self._database).encoders().items()}
        remarks = [
            f"Templates cannot be named from the vectors of {name}. "
            "Analyse those pictures again to name them."
            for name in seen
            if template_bundle(name) is None
        ]
        if len(seen) > 1:
            shares = ", ".join(f"{count:,} by {name}" for name, count in seen.items())
            remarks.append(
                f"Different encoders saw these pictures ({shares}). Templates and "
                '"more like this" compare only pictures that the same one saw.'
            )
        return remarks


def _count(mask: Mask) -> int:
    return int(np.count_nonzero(mask))
