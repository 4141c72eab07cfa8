"""The OCR paper's study of five templates, on 150 rendered memes of each."""

from collections import Counter
from collections.abc import Sequence

from memeapp.analyzer import Analyzer, pipeline_of
from memeapp.schema.results import Analysis
from trainers.datasets.rendering import rendered_memes
from trainers.evaluation.text_metrics import words
from trainers.features.vectors import analyses
from trainers.papers.job import Job

_EACH = 150
# The expressions that count as right for one of a template's faces. They are model-labelled.
_EXPRESSIONS = {
    "rollsafe": {"happiness"},
    "db": {"surprise", "anger", "disgust"},
    "exit": set[str](),
    "oag": {"happiness"},
    "chubby-bubbles": {"fear", "sadness"},
}


def study_templates(job: Job) -> None:
    workspace, default = job.workspace, Analyzer(only="text,faces")
    systems = {
        "Tesseract": default.using(only="text", ocr="tesseract"),
        "detector + Tesseract, paper's expression": default.using(method=job.name),
        "default": default,
    }
    rows = []
    for template, expected in _EXPRESSIONS.items():
        files, captions = zip(
            *rendered_memes(workspace.data, workspace.fonts, _EACH, 1, [template]), strict=True
        )
        for system, analyzer in systems.items():
            results = analyses(workspace, analyzer, [(file, None) for file in files])
            whole = list(map(_extracted, results, captions))
            faces = (
                _face_columns(results, whole, expected)
                if pipeline_of(analyzer).options.reports("faces")
                else [None] * 3
            )
            rows.append((template, system, sum(whole), *faces))
    job.study.section(
        "five templates",
        f"Counts are out of {_EACH} memes. A caption is whole if every word of it was read; the "
        "paper's best count is 35. As in the paper, a wrong expression is a false positive and a "
        "missed face a false negative; a rate without cases is left empty.",
        (
            "Template",
            "System",
            "Whole caption",
            "Caption and face right",
            "Sensitivity",
            "Specificity",
        ),
        rows,
    )


def _extracted(result: Analysis, caption: str) -> bool:
    read = " ".join(line.text for line in result.text.lines) if result.text else ""
    return not Counter(words(caption)) - Counter(words(read))


def _face_columns(
    results: Sequence[Analysis], whole: Sequence[bool], expected: set[str]
) -> list[object]:
    found = [{face.expression.label for face in result.faces or ()} for result in results]
    right = [bool(labels & expected) or labels == expected for labels in found]
    cases = Counter(zip(right, map(bool, found), strict=True))  # by: true, positive
    rates = [
        cases[True, positive] / total
        if (total := cases[True, positive] + cases[False, not positive])
        else None
        for positive in (True, False)
    ]
    return [sum(map(min, whole, right)), *rates]
