"""Scores the shipped bundles end to end on test splits, and writes the evaluation page."""

from collections.abc import Sequence

from memeapp.analyzer import Analyzer, pipeline_of
from memeapp.opinions.rounds import Round
from trainers.datasets.examples import Example, in_split
from trainers.evaluation import (
    estimating,
    faces,
    fairness,
    grouping,
    languages,
    reading,
    reposting,
    teaching,
    verdicts,
)
from trainers.evaluation.cascade import cascade_table
from trainers.evaluation.scores import Answers, scores_table
from trainers.workspace import Workspace

_SECTIONS = (
    verdicts,
    languages,
    fairness,
    reposting,
    estimating,
    teaching,
    reading,
    faces,
    grouping,
)
_PREFACE = """# Evaluation

Written by `python -m trainers evaluate --data DIR --fonts DIR --peers PYTHON`, on a CPU, with
bundles {bundles}. [training.md](training.md) describes the data and the options.

Every score is on examples that no model or threshold was chosen on, through the shipped ONNX, and
for pictures through our own OCR. Brackets hold a 95% bootstrap interval. *Chance* is what the same
answers score when dealt out at random. Model labels were made by a vision-language model: they
are consistent, which does not make them true, so read the scores on people's labels beside them.

One exception: the rule that picks the harms' thresholds on validation data was changed after a look at
these scores. So for `flagged` and the harms, precision, recall, F1 and the fairness shares count as
validation figures. The AUCs do not depend on it."""


def page(workspace: Workspace) -> str:
    analyzer = Analyzer(device="cpu")
    bundles = ", ".join(
        f"{name} {version}" for name, version in pipeline_of(analyzer).bundles().items()
    )
    parts = [_PREFACE.format(bundles=bundles)]
    for module in _SECTIONS:
        parts += module.sections(workspace, analyzer)
    return "\n\n".join(parts) + "\n"


def on_other_data(workspace: Workspace, examples: Sequence[Example], method: str | None) -> str:
    analyzer = Analyzer(only="text,sentiment,emotion,misogyny", method=method)
    answers = Answers(workspace, analyzer, in_split(examples, "test"), transcripts=True)
    return scores_table(answers.scores(answers.tasks(), workspace.data.name))


def with_second_opinion(
    workspace: Workspace, examples: Sequence[Example] | None, method: str | None, round_: Round
) -> str:
    """On the test split of `examples`, or else on ours."""
    memes = in_split(examples, "test") if examples else verdicts.readable_test_memes(workspace)
    answers = Answers(workspace, Analyzer(method=method), memes, transcripts=bool(examples))
    return cascade_table(round_.large, round_.budget, answers.examples, answers.results)
