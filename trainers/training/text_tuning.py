"""Tunes a text encoder on all tasks at once, from labels and from a teacher."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModel, AutoTokenizer

from trainers.datasets.examples import Example
from trainers.datasets.mixtures import Mixture
from trainers.training import outputs, text_variants
from trainers.training.adapters import add_adapters
from trainers.training.checkpoints import Checkpoint
from trainers.training.loop import DEVICE, fast_floats, fit

WINDOW = 128  # tokens
Tokens = dict[str, Tensor]
_VECTOR_WEIGHT, _LEAST_SPREAD = 2.0, 0.02


@dataclass(frozen=True)
class TextPlan:
    repo: str
    revision: str
    rank: int | None  # of the adapters; without any, every weight is trained
    passes: int
    rate: float
    batch: int = 192
    dropout: float = 0.05
    frozen_share: float = 0.0  # of the layers, from the first: they then need no backward pass
    emoji: float = 0.0  # the share of harmless texts that are given some
    longest: int = 10_000  # characters; a longer training text is left out
    seed: int = 0


class TextModel(nn.Module):
    """`plain` is the runtime's own folding of a caption."""

    def __init__(self, plan: TextPlan, plain: Callable[[str], str]) -> None:
        super().__init__()
        torch.manual_seed(0)
        self.plan, self._plain = plan, plain
        self.tokenizer = AutoTokenizer.from_pretrained(plan.repo, revision=plan.revision)
        self.encoder = AutoModel.from_pretrained(
            plan.repo,
            revision=plan.revision,
            dtype=torch.float32,
            add_pooling_layer=False,
            # The fused kernel is slow in bfloat16 on a CPU.
            attn_implementation="sdpa" if DEVICE.type == "cuda" else "eager",
            hidden_dropout_prob=plan.dropout,
            attention_probs_dropout_prob=plan.dropout,
        )
        if plan.rank:
            layers = self.encoder.encoder.layer
            add_adapters(self.encoder, layers[round(plan.frozen_share * len(layers)) :], plan.rank)
        self.projection: nn.Module = nn.Identity()
        self.probes = nn.Linear(self.encoder.config.hidden_size, outputs.WIDTH)

    def imitate(self, other: "TextModel") -> None:
        """Give vectors in the other's space, so that the same heads can judge them."""
        self.projection = nn.Linear(self.encoder.config.hidden_size, other.probes.in_features)
        self.probes = other.probes.requires_grad_(False)

    def tokens(self, captions: Sequence[str]) -> Tokens:
        plain = [self._plain(caption) for caption in captions]
        options = {"padding": True, "pad_to_multiple_of": 8, "return_tensors": "pt"}
        return dict(self.tokenizer(plain, truncation=True, max_length=WINDOW, **options))

    def forward(self, tokens: Tokens) -> tuple[Tensor, Tensor]:
        """The vectors, and the logits."""
        tokens = {name: value.to(self.probes.weight.device) for name, value in tokens.items()}
        mask = tokens["attention_mask"][..., None]
        states = self.encoder(**tokens).last_hidden_state.float()
        with torch.autocast(states.device.type, enabled=False):
            vectors = self.projection((states * mask).sum(1) / mask.sum(1))
            return vectors, self.probes(vectors)


class _Teacher:
    """Is asked about each text once, however many passes show it."""

    def __init__(self, model: TextModel) -> None:
        self._model = model
        self._known = {"": torch.full([model.probes.in_features + outputs.WIDTH], torch.nan)}

    @torch.no_grad()
    def answers(self, examples: Sequence[Example]) -> tuple[Tensor, Tensor]:
        """Vectors and logits, which are NaN for a text that it cannot read."""
        shown = [e.for_teacher or (e.text if e.language == "en" else "") for e in examples]
        if new := [text for text in dict.fromkeys(shown) if text not in self._known]:
            found = torch.cat(self._model(self._model.tokens(new)), 1).cpu()
            self._known.update(zip(new, found, strict=True))
        rows = torch.stack([self._known[text] for text in shown]).to(DEVICE)
        return rows[:, : -outputs.WIDTH], rows[:, -outputs.WIDTH :]


def tune(
    model: TextModel, mixture: Mixture, checkpoint: Path, teacher: TextModel | None = None
) -> TextModel:
    asked = _Teacher(teacher) if teacher else None
    imitates = teacher is not None and model.probes is teacher.probes

    def prepare(numbered: tuple[int, list[Example]]) -> tuple[Tokens, Tensor, list[Example]]:
        rng, examples = random.Random(numbered[0]), numbered[1]
        tokens = model.tokens([text_variants.misread(example.text, rng) for example in examples])
        return tokens, outputs.targets(examples), examples

    def loss(batch: tuple[Tokens, Tensor, list[Example]]) -> Tensor:
        tokens, truth, examples = batch
        with fast_floats():
            vectors, logits = model(tokens)
            if asked is None:
                return outputs.loss(logits, truth.to(DEVICE))
            wanted, guesses = asked.answers(examples)
        total = outputs.loss(logits, truth.to(DEVICE), guesses)
        taught = ~wanted[:, 0].isnan()
        if imitates and taught.sum() > 1:
            misses = functional.mse_loss(vectors[taught], wanted[taught]) * taught.float().mean()
            spread = wanted[taught].var(0).mean().clamp(min=_LEAST_SPREAD)
            total = total + _VECTOR_WEIGHT * misses / spread
        return total

    trained = [weight for weight in model.to(DEVICE).parameters() if weight.requires_grad]
    optimiser = torch.optim.AdamW(trained, model.plan.rate, (0.9, 0.98), 1e-6, fused=True)
    batches = _batches(model, mixture, splice=teacher is not None and not imitates)
    kept = Checkpoint(checkpoint, _lessons(mixture, teacher), model.plan)
    fit(model, list(enumerate(batches)), loss, optimiser, kept, prepare)
    return model


def _lessons(mixture: Mixture, teacher: TextModel | None) -> list[object]:
    """What tells one run's data from another's. A teacher is known by its output layer."""
    sets = [
        repr([times, *((e.text, e.labels, e.least_levels, e.for_teacher) for e in examples)])
        for examples, times in mixture
    ]
    return [sets, teacher.probes.weight.tolist() if teacher else None]


def _batches(model: TextModel, mixture: Mixture, splice: bool) -> list[list[Example]]:
    """Every pass varies its texts afresh, and cuts them into batches of similar length."""
    rng, size = random.Random(model.plan.seed), model.plan.batch
    mixture = [([e for e in each if len(e.text) < model.plan.longest], n) for each, n in mixture]
    english = [e for examples, _ in mixture for e in examples if e.language == "en"]
    short = [e for e in english if len(e.text) < 110 and "{" not in e.text]
    innocent = [e.text for e in short if text_variants.is_innocent(e)]
    batches = []
    for _ in range(model.plan.passes):
        drawn = [
            text_variants.with_group(example, rng)
            for examples, times in mixture
            for example in [
                *list(examples) * int(times),
                *rng.sample(examples, round(times % 1 * len(examples))),
            ]
        ]
        drawn = [
            text_variants.among_others(e, innocent, rng)
            if not e.picture and len(e.text) < 120 and rng.random() < 0.08
            else e
            for e in drawn
        ]
        if model.plan.emoji:
            drawn = [
                text_variants.with_emoji(e, rng) if rng.random() < model.plan.emoji else e
                for e in drawn
            ]
        if splice:
            drawn += [
                text_variants.spliced(rng.choice(short), rng.choice(short), rng) for _ in drawn[::8]
            ]
        rng.shuffle(drawn)
        encoded = model.tokenizer.backend_tokenizer.encode_batch_fast(
            [e.text.lower() for e in drawn]
        )
        lengths = [sum(encoding.attention_mask) for encoding in encoded]
        order = sorted(range(len(drawn)), key=lengths.__getitem__)
        one_pass = [[drawn[i] for i in order[at : at + size]] for at in range(0, len(order), size)]
        rng.shuffle(one_pass)
        batches += one_pass
    return batches
