"""The product's answers for labelled examples, and the rows that score them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from memeapp.adaptation.calibration import auc, macro_f1, quadratic_kappa
from memeapp.analyzer import Analyzer
from memeapp.batch.columns import flat
from memeapp.schema.results import Analysis
from memeapp.schema.tasks import MISOGYNY_TYPES, task_named
from trainers.datasets.examples import Example
from trainers.evaluation.markdown import table
from trainers.evaluation.metrics import Array, Measure, chance, estimate, mami_b
from trainers.features.vectors import analyses
from trainers.workspace import Workspace

LEAST_POSITIVES = 10  # with fewer, an AUC and its interval mean nothing


@dataclass(frozen=True)
class Score:
    name: str
    labels: str  # who made them
    measure: Measure
    truth: Array
    found: Array


def auc_score(name: str, labels: str, truth: Array, chances: Array) -> Iterator[Score]:
    """The row, if there are positives enough."""
    if (positives := np.count_nonzero(truth)) >= LEAST_POSITIVES:
        yield Score(f"{name} ({positives} positive), AUC", labels, auc, truth, chances)


def scores_table(scores: Iterable[Score]) -> str:
    rows = (
        (
            s.name,
            s.labels,
            len(s.truth),
            estimate(s.measure, s.truth, s.found),
            chance(s.measure, s.truth, s.found),
        )
        for s in scores
    )
    return table(("Measure", "Labels", "n", "Score", "Chance"), rows)


class Answers:
    def __init__(
        self,
        workspace: Workspace,
        analyzer: Analyzer,
        examples: Sequence[Example],
        transcripts: bool,
    ) -> None:
        """Without `transcripts`, captions are read from the pictures."""
        memes = [(e.picture, e.text if transcripts and e.text else None) for e in examples]
        results = analyses(workspace, analyzer, memes)
        kept = [row for row, result in enumerate(results) if result.status == "ok"]
        self.examples = [examples[row] for row in kept]
        self.take([results[row] for row in kept])

    def take(self, results: Sequence[Analysis]) -> None:
        self.results = results
        self.table = pd.DataFrame([flat(result) for result in results])

    def tasks(self) -> list[str]:
        """Those that are both labelled and answered."""
        labelled = dict.fromkeys(task for example in self.examples for task in example.labels)
        return [task for task in labelled if task_named(task).name in self.table]

    def truth(self, task: str) -> Array:
        """-1 where an example has no such label."""
        labels = (example.label(task) for example in self.examples)
        return np.array([-1 if label is None else label for label in labels])

    def found(self, task: str) -> Array:
        """A class index, a level, or 0 and 1."""
        declared = task_named(task)
        if declared.labels:
            return np.array(list(map(declared.labels.index, self.table[task])))
        column = f"{task}_level" if declared.kind == "graded" else declared.name
        return np.array(self.table[column], int)

    def chances(self, task: str) -> Array:
        declared = task_named(task)
        scores = np.array(self.table[declared.score_columns])
        return scores if declared.labels else scores[:, 0]

    def scores(self, tasks: Sequence[str], labels: str) -> Iterator[Score]:
        for task in tasks:
            known = self.truth(task) >= 0
            truth, found = self.truth(task)[known], self.found(task)[known]
            if task_named(task).labels:
                yield Score(f"{task}, macro-F1", labels, macro_f1, truth, found)
            elif 0 < np.count_nonzero(truth) < len(truth):
                yield from auc_score(task, labels, truth, self.chances(task)[known])
                if task_named(task).kind == "graded":
                    yield Score(
                        f"{task} level, quadratic kappa", labels, quadratic_kappa, truth, found
                    )
                if not task_named(task).parent:
                    name = f"{task}, macro-F1" + " (MAMI's A)" * (
                        task == "misogyny" and "shaming" in tasks
                    )
                    yield Score(name, labels, macro_f1, truth > 0, found > 0)
        if set(tasks) >= set(MISOGYNY_TYPES):
            truth, found = (
                np.column_stack(list(map(f, MISOGYNY_TYPES))) for f in (self.truth, self.found)
            )
            known = truth.min(1) >= 0
            yield Score("misogyny types, MAMI's B", labels, mami_b, truth[known], found[known])
