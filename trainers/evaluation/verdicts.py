"""Sentiment, emotion type and misogyny: on memes, on text alone, and how far scores can be trusted."""

import copy
import random
from collections.abc import Iterator
from functools import partial

import numpy as np

from memeapp.adaptation.calibration import auc
from memeapp.analyzer import Analyzer, pipeline_of
from memeapp.pipeline.options import Options
from memeapp.pipeline.pipeline import Pipeline
from memeapp.runtime.devices import CPU
from memeapp.schema.tasks import CLASSES, TASKS
from memeapp.stages import Stages
from memeapp.store.manifest import Bundle
from trainers.datasets import texts
from trainers.datasets.examples import Example, in_split
from trainers.datasets.memes import labelled_memes
from trainers.evaluation import metrics
from trainers.evaluation.markdown import table
from trainers.evaluation.scores import Answers, Score, scores_table
from trainers.export.float_models import float_bundle
from trainers.workspace import Workspace

_MET_PEOPLE = "MET-Meme's annotators"
_REDDIT_POSTS = 2000


def held_out_memes(workspace: Workspace) -> list[Example]:
    return [m for m in in_split(labelled_memes(workspace.data), "test") if m.source == "met-meme"]


def model_labelled(memes: Answers, children: bool = False) -> list[str]:
    """The declared tasks that the bundles answer. Only people labelled the feeling."""
    scored = set(memes.tasks()) - {"feeling"}
    return [t.name for t in TASKS.values() if t.name in scored and (children or not t.parent)]


def sections(workspace: Workspace, analyzer: Analyzer) -> Iterator[str]:
    memes = Answers(workspace, analyzer, held_out_memes(workspace), transcripts=False)
    yield "## Memes\n\nMET-Meme's pictures in the test split."
    yield scores_table(
        [*memes.scores(model_labelled(memes, children=True), "model"), *_by_people(memes)]
    )

    edos = Answers(workspace, analyzer, in_split(texts.edos(workspace.data), "test"), True)
    posts = random.Random(0).sample(texts.online_misogyny(workspace.data), _REDDIT_POSTS)
    reddit = Answers(workspace, analyzer, posts, True)
    yield (
        "## Text alone\n\nEDOS's test set (its task A is the macro-F1), and a sample of Reddit posts "
        "from a set that nothing here was trained or tuned on."
    )
    yield scores_table(
        [
            *edos.scores(["misogyny"], "EDOS's annotators"),
            *reddit.scores(["misogyny"], "Guest et al.'s annotators"),
        ]
    )

    yield "## Calibration, and `unsure`\n\nOn the test memes. The feeling's labels are people's."
    header = ("Task", "Calibration error", "Unsure", "Accuracy on all", "Accuracy on the rest")
    yield table(header, (_trust(memes, task) for task in (*model_labelled(memes), "feeling")))

    yield "## For moderators\n\nThe precision is at the default threshold."
    yield scores_table([*_queue(memes, "memes, model"), *_queue(edos, "EDOS's annotators")])

    yield (
        "## What int8 costs\n\nThe test memes again, "
        "with both encoders in float32 and the same heads."
    )
    exact = _in_float(workspace, analyzer, memes)
    pairs = zip(
        *(answers.scores(model_labelled(memes), "") for answers in (memes, exact)), strict=True
    )
    values = ((a.name, a.measure(a.truth, a.found), b.measure(b.truth, b.found)) for a, b in pairs)
    yield table(
        ("Measure", "Shipped", "Float", "Difference"),
        ((n, a, b, f"{a - b:+.3f}") for n, a, b in values),
    )


def _by_people(memes: Answers) -> Iterator[Score]:
    yield from memes.scores(["feeling"], _MET_PEOPLE)
    feelings = np.array(CLASSES["feeling"])[memes.truth("feeling")]
    polar, (negative, _, positive) = feelings != "surprise", memes.chances("sentiment").T
    glad = np.isin(feelings, ["happiness", "love"])
    name = "sentiment against positive and negative feelings, AUC"
    yield Score(name, _MET_PEOPLE, auc, glad[polar], (positive - negative)[polar])
    yield Score(
        "offence, AUC", _MET_PEOPLE, auc, memes.truth("people_offence"), memes.chances("offence")
    )


def _trust(memes: Answers, task: str) -> tuple[object, ...]:
    truth, found, unsure = memes.truth(task), memes.found(task), memes.table[f"{task}_unsure"]
    right = truth == found if task in CLASSES else (truth > 0) == (found > 0)
    error = metrics.calibration_error(truth, memes.chances(task))
    return task, error, f"{unsure.mean():.0%}", right.mean(), right[~unsure].mean()


def _queue(answers: Answers, labels: str) -> Iterator[Score]:
    truth = answers.truth("misogyny")
    for share in (0.01, 0.05):
        name = f"misogyny, recall at {share:.0%} false alarms"
        yield Score(
            name, labels, partial(metrics.recall_at, share), truth, answers.chances("misogyny")
        )
    name = "misogyny, precision when 1% are misogynous"
    yield Score(
        name, labels, partial(metrics.precision_when, 0.01), truth, answers.found("misogyny")
    )


def _in_float(workspace: Workspace, analyzer: Analyzer, memes: Answers) -> Answers:
    class FloatStages(Stages):
        def bundle(self, name: str, version: str | None = None) -> Bundle:
            if name in ("vision", "language"):
                return self.once(float_bundle, name, workspace.cache)
            return super().bundle(name, version)

    parts = {task.part for task in TASKS.values()}
    exact = Pipeline(FloatStages(workspace.store, CPU), Options.given(only=parts))
    given = [
        (meme.picture, text) for meme, text in zip(memes.examples, memes.table.text, strict=True)
    ]
    label = f"float_{workspace.fingerprint(*pipeline_of(analyzer).bundles())}"
    answers = copy.copy(memes)
    answers.take(workspace.cached(label, given, lambda meme: exact.analyze_inline(*meme)))
    return answers
