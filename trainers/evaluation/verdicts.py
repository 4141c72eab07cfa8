"""Every verdict: on memes, on text alone, and how far scores can be trusted."""

import copy
import random
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from memeapp.adaptation.calibration import auc, macro_f1
from memeapp.analyzer import Analyzer, pipeline_of
from memeapp.pipeline.options import Options
from memeapp.pipeline.pipeline import Pipeline
from memeapp.runtime.devices import CPU
from memeapp.schema.tasks import CLASSES, TASKS, needs_review
from memeapp.stages import Stages
from memeapp.store.manifest import Bundle
from trainers.datasets import abuse, texts
from trainers.datasets.examples import (
    HATE_OR_MISOGYNY,
    PEOPLES_OFFENCE,
    Example,
    in_split,
)
from trainers.datasets.memes import HELD_OUT, imgflip, labelled_memes
from trainers.evaluation import metrics
from trainers.evaluation.markdown import table
from trainers.evaluation.scores import Answers, Score, auc_score, scores_table
from trainers.export.float_models import float_bundle
from trainers.workspace import Workspace

_MET_PEOPLE = "MET-Meme's annotators"
_REDDIT_POSTS, _FLOAT_MEMES = 2000, 400


def held_out_memes(workspace: Workspace) -> list[Example]:
    return [m for m in in_split(labelled_memes(workspace.data), "test") if m.source == "met-meme"]


def readable_test_memes(workspace: Workspace) -> list[Example]:
    """Those of the test split that are large enough to read."""
    return [m for m in in_split(labelled_memes(workspace.data), "test") if m.source != "memotion"]


def model_labelled(memes: Answers, children: bool = False) -> list[str]:
    """The declared tasks that the bundles answer. Only people labelled the feeling."""
    scored = set(memes.tasks()) - {"feeling"}
    return [t.name for t in TASKS.values() if t.name in scored and (children or not t.parent)]


def sections(workspace: Workspace, analyzer: Analyzer) -> Iterator[str]:
    data = workspace.data
    memes = Answers(workspace, analyzer, readable_test_memes(workspace), transcripts=False)
    met = Answers(workspace, analyzer, held_out_memes(workspace), transcripts=False)
    yield "## Memes\n\nThe test split, from MET-Meme and eight public collections."
    yield scores_table(
        [
            *_risk(memes),
            *memes.scores(model_labelled(memes, children=True), "model"),
            *_by_people(met),
        ]
    )

    unseen = [meme for meme in labelled_memes(data) if meme.source == HELD_OUT]
    site = Answers(workspace, analyzer, unseen, transcripts=True)
    yield (
        f"## A site that it has never seen\n\nThe collection `{HELD_OUT}`, whole: nothing was trained "
        "or chosen on it. Most of its pictures are kept small, so the captions are those that the "
        "OCR once read from the originals."
    )
    found = [*_risk(site), *site.scores(model_labelled(site), "model")]
    yield scores_table(score for score in found if "kappa" not in score.name)

    edos, dynahate = (
        Answers(workspace, analyzer, in_split(read(data), "test"), True)
        for read in (texts.edos, abuse.dynahate)
    )
    posts = texts.online_misogyny(data)
    posts = random.Random(0).sample(posts, min(len(posts), _REDDIT_POSTS))
    reddit = Answers(workspace, analyzer, posts, True)
    threats = np.array([post.labels.get("violence", 0) for post in edos.examples])
    either = dynahate.found("hate") | dynahate.found("misogyny")
    yield (
        "## Text alone\n\nThe test sets of EDOS (its task A is the macro-F1) and Dynahate, and a "
        "sample of Reddit posts from a set that nothing here was trained or tuned on."
    )
    yield scores_table(
        [
            *edos.scores(["misogyny"], "EDOS's annotators"),
            *auc_score("its type violence", "EDOS's annotators", threats, edos.chances("violence")),
            *reddit.scores(["misogyny"], "Guest et al.'s annotators"),
            Score(
                "hate or misogyny, macro-F1",
                "Dynahate's annotators",
                macro_f1,
                dynahate.truth(HATE_OR_MISOGYNY),
                either,
            ),
        ]
    )
    alone = [replace(caption, picture=None) for caption in in_split(imgflip(data), "test")]
    captions = Answers(workspace, analyzer, alone, True)
    yield (
        "The rare harms, with misogyny's types and hate's targets, on Imgflip's test captions. Most "
        "of these were picked by keyword, so they have far more harm than a site has."
    )
    rare = [name for name, task in TASKS.items() if task.part in ("misogyny", "harm")]
    yield scores_table(score for score in captions.scores(rare, "model") if "AUC" in score.name)

    yield "## Calibration, and `unsure`\n\nOn the test memes. The feeling's labels are people's."
    header = ("Task", "Calibration error", "Unsure", "Accuracy on all", "Accuracy on the rest")
    error = metrics.calibration_error(_to_review(memes), np.array(memes.table.risk))
    risk = ("risk", error, "", np.mean(_to_review(memes) == memes.table.flagged), "")
    trust = (_trust(memes, task) for task in model_labelled(memes))
    yield table(header, [risk, *trust, _trust(met, "feeling")])

    yield "## For moderators\n\nThe precision is at the default threshold."
    yield scores_table([*_queue(memes, "memes, model"), *_queue(edos, "EDOS's annotators")])

    some = memes.examples[:: max(1, len(memes.examples) // _FLOAT_MEMES)]
    shipped = Answers(workspace, analyzer, some, transcripts=False)
    yield (
        f"## What int8 costs\n\n{len(some)} of the test memes again, "
        "with both encoders in float32 and the same heads."
    )
    exact = _in_float(workspace, analyzer, shipped)
    pairs = zip(*(a.scores(model_labelled(memes), "") for a in (shipped, exact)), strict=True)
    values = ((a.name, a.measure(a.truth, a.found), b.measure(b.truth, b.found)) for a, b in pairs)
    yield table(
        ("Measure", "Shipped", "Float", "Difference"),
        ((n, a, b, f"{a - b:+.3f}") for n, a, b in values if "AUC" in n or "sentiment" in n),
    )


def _to_review(memes: Answers) -> metrics.Array:
    return np.array([needs_review(example.labels) for example in memes.examples], int)


def _risk(memes: Answers) -> Iterator[Score]:
    truth, risk = _to_review(memes), np.array(memes.table.risk)
    flagged = np.array(memes.table.flagged, int)
    yield from auc_score("risk", "model", truth, risk)
    yield Score("flags that are right", "model", metrics.precision, truth, flagged)
    yield Score("flagged, of what should be", "model", metrics.recall, truth, flagged)
    yield Score(
        "in the top 30% by risk, of the same",
        "model",
        partial(metrics.recall_in_top, 0.3),
        truth,
        risk,
    )


def _by_people(memes: Answers) -> Iterator[Score]:
    yield from memes.scores(["feeling"], _MET_PEOPLE)
    feelings = np.array(CLASSES["feeling"])[memes.truth("feeling")]
    polar, (negative, _, positive) = feelings != "surprise", memes.chances("sentiment").T
    glad = np.isin(feelings, ["happiness", "love"])
    name = "sentiment against positive and negative feelings, AUC"
    yield Score(name, _MET_PEOPLE, auc, glad[polar], (positive - negative)[polar])
    yield Score(
        "offence, AUC", _MET_PEOPLE, auc, memes.truth(PEOPLES_OFFENCE), memes.chances("offence")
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
    for name, measure in (("precision", metrics.precision), ("recall", metrics.recall)):
        yield Score(f"misogyny, {name}", labels, measure, truth, answers.found("misogyny"))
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
