"""How many labels a codebook's new label needs: chosen ones against random ones."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from memeapp.adaptation.calibration import Labels, auc
from memeapp.adaptation.fitting import fit_linear, probabilities, targets_of
from memeapp.adaptation.layout import Layout
from memeapp.adaptation.learning import Learner, directions_of
from memeapp.analyzer import Analyzer
from memeapp.collection.codes import Code
from memeapp.encoders.descriptions import DESCRIPTIONS, DescriptionEncoder
from memeapp.media.pictures import Floats
from memeapp.schema.features import Features
from memeapp.schema.tasks import Task
from memeapp.verdicts.rules import Numbers
from trainers.datasets.examples import Example
from trainers.datasets.memes import HELD_OUT, labelled_memes
from trainers.evaluation.markdown import table
from trainers.evaluation.scores import LEAST_POSITIVES, Answers
from trainers.evaluation.verdicts import held_out_memes, readable_test_memes
from trainers.workspace import Workspace

CHOSEN, RANDOM, _DRAWS = 50, 150, 6
# Each was written once, from the labelling guide, and never reworded for a better score.
OURS = [
    Code(
        "sentiment",
        categories={
            "negative": "an angry, sad or mocking meme",
            "neutral": "a neutral meme with a pun or an observation",
            "positive": "a happy, loving or wholesome meme",
        },
    ),
    Code("humour", "a funny meme with a joke"),
    Code("sarcasm", "a sarcastic, ironic meme"),
    Code("offence", "an offensive, vulgar or insulting meme"),
    Code("motivation", "a motivational, inspiring or comforting meme"),
    Code("misogyny", "a sexist meme that demeans women"),
    Code("hate", "a racist or hateful meme about a race, a religion or gay people"),
    Code("sexual", "a meme with a sexual joke"),
    Code("violent", "a meme about killing or violence"),
    Code("self_harm", "a meme about suicide or wanting to die"),
]
UNTUNED = [
    Code("metaphor", "a meme that uses a metaphor"),
    Code(
        "intention",
        categories={
            "interactive": "a meme that greets or addresses someone",
            "expressive": "a meme that expresses a feeling",
            "entertaining": "a funny, entertaining meme",
            "offensive": "an offensive, insulting meme",
        },
    ),
]
_COLUMNS = (
    "Description alone",
    f"{CHOSEN} random",
    f"**{CHOSEN} chosen**",
    f"**{RANDOM} random**",
    f"{RANDOM} random, described",
)


@dataclass(frozen=True)
class Trial:
    task: Task
    vectors: Floats  # the picture's and then the caption's; NaN without one
    widths: tuple[int, int]
    truth: Labels
    directions: Floats

    def scores(self, seed: int) -> list[float]:
        """One for each of `_COLUMNS`. Half of the memes can be labelled, and the others are scored."""
        dealt = np.random.default_rng(seed).permutation(len(self.truth))
        dealt = dealt[
            np.argsort(self.truth[dealt], kind="stable")
        ]  # so both halves have each answer
        pool, scored = np.random.default_rng(seed).permutation(dealt[::2]), dealt[1::2]
        vectors, truth = self.vectors[pool], self.truth[pool]
        learner = Learner(self.task, vectors, self.widths, self.directions)
        chosen: list[int] = []
        for _ in range(min(CHOSEN, len(pool))):
            free = ~np.isin(np.arange(len(pool)), chosen)
            head = learner.fit(vectors[chosen], truth[chosen])
            chosen += learner.choose(head, vectors[chosen], free, 1).tolist()

        def taught(rows: Sequence[int]) -> Numbers:
            return learner.fit(vectors[list(rows)], truth[list(rows)]).logits(self.vectors[scored])

        def adapted(count: int) -> Numbers:
            known, unknown = (
                np.where(np.isnan(v), learner.mean, v) for v in (vectors, self.vectors)
            )
            weight, bias = fit_linear(self.task, known[:count], truth[:count], widths=self.widths)
            return np.asarray(unknown[scored] @ weight + bias)

        described = taught(range(min(RANDOM, len(pool))))
        fits = taught([]), adapted(CHOSEN), taught(chosen), adapted(RANDOM), described
        present = targets_of(self.task, self.truth[scored]).T
        return [
            float(np.nanmean(list(map(auc, present, probabilities(self.task, logits).T))))
            for logits in fits
        ]


def sections(workspace: Workspace, analyzer: Analyzer) -> Iterator[str]:
    encoder = DescriptionEncoder(workspace.store.get(DESCRIPTIONS))
    unseen = [meme for meme in labelled_memes(workspace.data) if meme.split == "held-out"]
    ours = [
        Answers(workspace, analyzer, readable_test_memes(workspace), transcripts=False),
        Answers(workspace, analyzer, unseen, transcripts=True),
    ]
    met = Answers(workspace, analyzer, held_out_memes(workspace), transcripts=False)
    yield (
        "## Teaching a new label\n\nEach task is taught as if new to a [codebook](codebook.md): "
        "from a one-line description, and then from labels. Half of the memes can be labelled, and the "
        f"other half is scored. Each figure is an AUC, for categories their mean, over {_DRAWS} such "
        "splits. *Random* labels are fitted as `adapt` fits a new label, without the description; "
        "*described* ones as the codebook does.\n\n"
        f"Our own tasks, model-labelled, on the test split and the collection `{HELD_OUT}`. The text "
        "encoder was tuned on these very tasks, on other memes, so they are easier than a new label is."
    )
    labels = [example.labels for answers in ours for example in answers.examples]
    yield _table(encoder, OURS, ours, labels)
    yield "Labels by MET-Meme's annotators that no encoder was tuned on, on its test memes."
    yield _table(encoder, UNTUNED, [met], untuned_labels(workspace.data, met.examples))


def untuned_labels(data: Path, memes: Sequence[Example]) -> list[dict[str, int]]:
    """The few memes whose intention is "other" have none here."""
    rows = pd.read_csv(data / "met-meme/label_E.csv", encoding="gbk").to_dict("records")
    labels = {
        Path(row["file_name"]).stem: {"metaphor": int(row["metaphor occurrence"])}
        | ({"intention": kind} if (kind := int(row["intention detection"][0]) - 1) < 4 else {})
        for row in rows
    }
    return [labels[Path(str(meme.picture)).stem] for meme in memes]


def trial(
    encoder: DescriptionEncoder,
    code: Code,
    vectors: Floats,
    widths: tuple[int, int],
    labels: Sequence[Mapping[str, int]],
) -> Trial:
    truth = np.array([each.get(code.name, -1) for each in labels])
    directions = directions_of(code.descriptions, encoder.encode)
    known = truth[truth >= 0]
    answers = known if code.categories else known.clip(max=1)
    return Trial(code.task, vectors[truth >= 0], widths, answers, directions)


def _table(
    encoder: DescriptionEncoder,
    codes: Sequence[Code],
    memes: Sequence[Answers],
    labels: Sequence[Mapping[str, int]],
) -> str:
    seen = [result.features or Features() for answers in memes for result in answers.results]
    layout = Layout.commonest(seen)
    vectors, widths = layout.stacked(seen), layout.widths
    rows, means = [], []
    for each in (trial(encoder, code, vectors, widths, labels) for code in codes):
        rarest = int(np.bincount(each.truth, minlength=2).min())
        if rarest >= LEAST_POSITIVES:
            means.append(np.mean([each.scores(seed) for seed in range(_DRAWS)], axis=0))
            rows.append([each.task.title, len(each.truth), rarest, *means[-1].tolist()])
    rows += [["**Mean**", None, None, *np.mean(means, axis=0).tolist()]] if means else []
    return table(("Label", "Memes", "Rarest answer", *_COLUMNS), rows)
