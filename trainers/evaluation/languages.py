"""The verdicts in each language that the multilingual bundle judges."""

from collections.abc import Iterator, Sequence

import numpy as np

from memeapp.adaptation.calibration import macro_f1
from memeapp.analyzer import Analyzer
from trainers.datasets import abuse, texts, written
from trainers.datasets.examples import HATE_OR_MISOGYNY, Example, in_split
from trainers.evaluation.markdown import table
from trainers.evaluation.metrics import Array, estimate
from trainers.evaluation.scores import Answers
from trainers.workspace import Workspace

FRESH = "fresh-parallel.csv"


def sections(workspace: Workspace, analyzer: Analyzer) -> Iterator[str]:
    def answers(examples: Sequence[Example], language: str) -> Answers:
        chosen = [example for example in examples if example.language == language]
        return Answers(workspace, analyzer, chosen, transcripts=True)

    tweets = in_split(texts.foreign_sentiment(workspace.data), "test")
    lines = written.parallel_lines(FRESH)
    rows: list[Sequence[object]] = []
    means = []
    for language in written.LANGUAGES:
        felt, judged = answers(tweets, language), answers(lines, language)
        sentiment, harm = (felt.truth("sentiment"), felt.found("sentiment")), _hateful(judged)
        named = np.mean(judged.table.language == language)
        scores = estimate(macro_f1, *sentiment), estimate(_balanced, *harm)
        rows.append((language, named, len(felt.examples), *scores))
        means.append((macro_f1(*sentiment), _balanced(*harm)))
    english = _hateful(answers(lines, "en"))
    rows.append(("Mean", "", "", *np.mean(means, axis=0)))
    rows.append(("en, to compare", "", "", "", estimate(_balanced, *english)))
    yield (
        "## Other languages\n\nSentiment is on people's labels of posts that nothing was trained or "
        f"chosen on. Hate or misogyny is on {len(english[0])} of the fresh lines below, "
        "model-translated, and most of the harmless ones look risky. No memes were measured."
    )
    header = ("Language", "Lines named right", "Posts", "Sentiment, macro-F1")
    yield table((*header, "Hate or misogyny, balanced accuracy"), rows)
    german = answers(in_split(abuse.other_languages(workspace.data), "test"), "de")
    found = estimate(_balanced, german.truth(HATE_OR_MISOGYNY), _hateful(german)[1])
    yield (
        f"On people's labels of {len(german.examples):,} adversarial German texts (GAHD's test set), "
        f"the balanced accuracy is {found}."
    )


def _hateful(answers: Answers) -> tuple[Array, Array]:
    truth = (answers.truth("hate") > 0) | (answers.truth("misogyny") > 0)
    return truth.astype(int), answers.found("hate") | answers.found("misogyny")


def _balanced(truth: Array, found: Array) -> float:
    return float(np.mean([np.mean(found[truth == side] == side) for side in np.unique(truth)]))
