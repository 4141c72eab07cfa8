"""A paper's results beside ours: what each recipe records, and the page that shows them all."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path

from trainers.evaluation.markdown import cell, table
from trainers.evaluation.metrics import Array, Measure, chance, estimate

RESULTS = Path(__file__).parent / "results"
_COLUMNS = (
    "Method",
    "System",
    "Data",
    "Measure",
    "n",
    "Paper",
    "Ours",
    "Chance",
    "Default",
    "Gain",
)
_PREFACE = """# The papers' systems beside the default

Written by `python -m trainers compare`, from what each recipe recorded when it was built.
[papers.md](papers.md) names the substitutions.

Scores are on test splits, with 95% bootstrap intervals. *Paper* is the paper's own figure, on its
own data. *Chance* deals our answers out at random. *Default* is memeapp's default on the same
examples; for memes, every system is given the datasets' transcripts. *Gain* is the paired
difference from the system named: an ablation, a baseline, or for a baseline the paper's own system."""


class Study:
    def __init__(self, method: str) -> None:
        self.method = method
        self._rows: list[list[str]] = []
        self._sections: list[str] = []
        self._found: dict[tuple[str, ...], Array] = {}

    def score(
        self,
        system: str,
        data: str,
        measure: tuple[str, Measure],
        answers: tuple[Array, Array, Array],
        paper: float | None = None,
        over: str | None = None,
    ) -> None:
        """`answers` are the truth, the system's and the default's. `over` was scored earlier."""
        (name, of), (truth, found, default) = measure, answers
        self._found[system, data, name] = found
        ours, luck, gain = estimate(of, truth, found), chance(of, truth, found), ""
        if ours.low <= luck:  # a difference would only show how often each gives each answer
            gain = "none: within noise of chance"
        elif over:
            rival = self._found[over, data, name]
            step = estimate(lambda t, a, b: of(t, a) - of(t, b), truth, found, rival)
            gain = f"{step.value:+.3f} over {over}"
            gain += ", within noise" if step.low <= 0 <= step.high else ""
        by_default = estimate(of, truth, default)
        row = (self.method, system, data, name, len(truth), paper, ours, luck, by_default, gain)
        self._rows.append(list(map(cell, row)))

    def section(
        self, title: str, words: str, header: Sequence[str], rows: Iterable[Sequence[object]]
    ) -> None:
        self._sections += [f"## {self.method}: {title}", words, table(header, rows)]

    def save(self, folder: Path) -> str:
        folder.mkdir(exist_ok=True)
        path = folder / f"{self.method}.json"
        content = json.dumps({"rows": self._rows, "sections": self._sections}, indent=0)
        path.write_text(content + "\n", encoding="utf-8")
        return "\n\n".join([table(_COLUMNS, self._rows), *self._sections])


def comparison_page() -> str:
    studies = [json.loads(path.read_bytes()) for path in sorted(RESULTS.glob("*.json"))]
    rows = (row for study in studies for row in study["rows"])
    sections = (section for study in studies for section in study["sections"])
    return "\n\n".join([_PREFACE, table(_COLUMNS, rows), *sections]) + "\n"
