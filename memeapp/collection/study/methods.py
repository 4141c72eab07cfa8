"""The paragraph for a paper's methods: what made the figures, in which versions, and their checks."""

import json
from collections.abc import Iterator

import numpy as np

from memeapp import __version__
from memeapp.collection.arrays import Arrays
from memeapp.collection.codes import Codes
from memeapp.collection.corrections import Corrections
from memeapp.collection.database import Database
from memeapp.collection.standing import OPINION
from memeapp.collection.study.agreement import Agreement, agreements
from memeapp.collection.study.intervals import LEAST_CODED
from memeapp.collection.study.sample import Sample
from memeapp.collection.summary import Summary


def methods(database: Database) -> str:
    with database.reading():
        return " ".join([*_analysis(database), *_validation(database)])


def _analysis(database: Database) -> Iterator[str]:
    summary = Summary(database)
    counts, settings = summary.counts(), summary.settings()
    yield f"We analysed {_memes(counts['memes'])}, and computed the figures with memeapp {__version__}."
    if counts["failed"]:
        yield f"We left out {_memes(counts['failed'])} that could not be read."
    for bundles, options, count in settings:
        models = ", ".join(
            f"{name.partition('/')[0]} {version}" for name, version in json.loads(bundles).items()
        )
        chosen = f"the options {options}" if json.loads(options) else "default options"
        whose = f"The results for {_memes(count)}" if settings[1:] else "The results"
        yield f"{whose} came from its model bundles {models}, with {chosen}."
    query = "SELECT count(*) FROM words JOIN memes ON id = words.rowid WHERE current AND post != ''"
    if posted := database.sql.execute(query).fetchone()[0]:
        yield f"For {_memes(posted)}, the text posted beside the picture was judged with it."
    yield from _other_judges(database)
    yield (
        "Every file counts, reposts included. The model's own shares have 95% Wilson intervals, "
        "which do not reflect its errors."
    )


def _other_judges(database: Database) -> Iterator[str]:
    arrays, applied = Arrays(database), Summary(database).own_labels()
    for name in (name for name in arrays.names() if name.startswith(OPINION)):
        if asked := int(np.sum(~np.isnan(arrays[name]) & arrays.marked("current"))):
            model = name.removeprefix(OPINION)
            yield f"For {_memes(asked)}, a second opinion by {model} decided whether to flag it."
    for code in Codes(database):
        if any(task.name == code.task.name for task in applied):
            taught = _memes(len(Corrections(database).answers(code.name)))
            yield f'Our own label "{code.name}" ({code.wording}) was taught with {taught}.'


def _validation(database: Database) -> Iterator[str]:
    sample = Sample(database)
    found = {q: each for q, each in agreements(database).items() if each.coded}
    if not found:
        yield "No coder checked the verdicts on this collection."
        return
    draw, coders = sample.required(), len(sample.coders())
    yield (
        f"We drew a simple random sample of {len(draw.memes):,} of {_memes(draw.population)} (seed "
        f"{draw.seed}), which {coders} coder{'s' * (coders != 1)} labelled in a form "
        "that shows neither the model's verdicts nor another coder's."
    )
    for question, each in found.items():
        yield f"{question.title}: {_memes(each.coded)} coded{_among_coders(each)}{_with_model(each)}."
    yield (
        "Corrected shares estimate what the average coder would find in all the memes of a group. "
        "They use prediction-powered inference with a tuned weight on the model's scores (PPI++; "
        "Angelopoulos et al., 2023, arXiv:2311.01453), with 95% Wilson intervals at the effective "
        f"sample size and a finite-population correction, for groups with {LEAST_CODED} or "
        "more coded memes."
    )


def _among_coders(each: Agreement) -> str:
    if each.coders_agree is None:
        return ""
    told = f", {each.coded_twice:,} by two coders or more, who agreed on {each.coders_agree:.1%}"
    if each.alpha is None:
        return told
    ends = (
        ""
        if each.alpha_low is None
        else f", 95% interval {each.alpha_low:.2f} to {each.alpha_high:.2f}"
    )
    return f"{told} (Krippendorff's alpha {each.alpha:.2f}{ends})"


def _with_model(each: Agreement) -> str:
    if each.model_agrees is None:
        return ""
    named = {"Cohen's kappa": each.model_kappa, "precision": each.model_precision}
    named["recall"] = each.model_recall
    figures = ", ".join(f"{name} {value:.2f}" for name, value in named.items() if value is not None)
    told = f"; the model agreed with a coder on {each.model_agrees:.1%}"
    return f"{told} ({figures})" if figures else told


def _memes(count: int) -> str:
    return f"{count:,} meme{'s' * (count != 1)}"
