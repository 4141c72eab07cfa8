"""A paper's results beside ours: what each recipe records, and the page that shows them all."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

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
_OVERVIEW = ("Method", "The paper's figure", "Our data and measure", "Ours", "Chance", "Default")
_IN_PAPERS = {
    "cdel": "0.367 on Memotion 1",
    "cnn-bilstm": "0.508 on Memotion 2",
    "keypoints": "0.830 on its own memes",
    "ocr-emotion": "0.792 on FER2013",
    "vgcn": "0.706 on MAMI",
}
_PREFACE = """# The papers' systems beside the default

{overview}

*Ours* is the system that the method ships. *Default* is memeapp on the same examples, with the
bundles named; [evaluation.md](evaluation.md) scores it end to end. The paper's figure is on
other data or labels, so it shows only the scale. [papers.md](papers.md) names the substitutions.

## Every variant

Written by `python -m trainers compare`, from what each recipe recorded. Each method's rows were
measured with the default bundles that the table above names.

Scores are on test splits, with 95% bootstrap intervals. *Paper* is the paper's own figure, on its
own data. *Chance* deals our answers out at random. *Default* is memeapp's default on the same
examples; for memes, every system is given the datasets' transcripts. *Gain* is the paired
difference from the system named: an ablation, a baseline, or for a baseline the paper's own system."""


class Study:
    def __init__(self, method: str) -> None:
        self.method = method
        self.shipped = ""  # the system that is in the bundle
        self.defaults: dict[
            str, str
        ] = {}  # the version of each bundle that gave the default's answers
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
        content: dict[str, object] = {"rows": self._rows, "sections": self._sections}
        content |= {"shipped": self.shipped, "defaults": self.defaults}
        path.write_text(json.dumps(content, indent=0) + "\n", encoding="utf-8")
        return "\n\n".join([table(_COLUMNS, self._rows), *self._sections])


def comparison_page() -> str:
    studies = [json.loads(path.read_bytes()) for path in sorted(RESULTS.glob("*.json"))]
    rows = (row for study in studies for row in study["rows"])
    sections = (section for study in studies for section in study["sections"])
    overview = table((*_OVERVIEW, "The default's bundles"), map(_headline, studies))
    preface = _PREFACE.format(overview=overview)
    return "\n\n".join([preface, table(_COLUMNS, rows), *sections]) + "\n"


def _headline(study: dict[str, Any]) -> list[str]:
    """From the first score of the shipped system."""
    rows = (dict(zip(_COLUMNS, row, strict=True)) for row in study["rows"])
    row = next(row for row in rows if row["System"] == study["shipped"])
    return [
        row["Method"],
        _IN_PAPERS[row["Method"]],
        f"{row['Data']}; {row['Measure']}",
        *(row[column].split()[0] for column in ("Ours", "Chance", "Default")),
        ", ".join(map(" ".join, study["defaults"].items())),
    ]
