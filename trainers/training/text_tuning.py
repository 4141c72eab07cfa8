"""Tunes a text encoder on all tasks at once, from labels and from a teacher."""

import random
from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoModel, AutoTokenizer

from trainers.datasets.examples import Example
from trainers.datasets.mixtures import Mixture
from trainers.training import outputs, text_variants
from trainers.training.adapters import add_adapters
from trainers.training.checkpoints import Checkpoint
from trainers.training.loop import DEVICE, fast_floats, fit, prepared
from trainers.training.text_batches import WINDOW, TextPlan, batches_of

Tokens = dict[str, Tensor]
_VECTOR_WEIGHT = 2.0
_LEAST_PROBES_RATE = 3e-4
_ASKED_AT_ONCE = 1024 if DEVICE.type == "cuda" else 32


class TextModel(nn.Module):
    """`plain` is the runtime's own folding of a caption."""

    def __init__(self, plan: TextPlan, plain: Callable[[str], str]) -> None:
        super().__init__()
        torch.manual_seed(plan.seed)
        self.plan, self._plain = plan, plain
        self.tokenizer = AutoTokenizer.from_pretrained(plan.repo, revision=plan.revision)
        self.encoder = AutoModel.from_pretrained(
            plan.repo,
            revision=plan.revision,
            dtype=torch.float32,
            add_pooling_layer=False,
            # The fused kernel is slow in bfloat16 on a CPU.
            attn_implementation="sdpa" if DEVICE.type == "cuda" else "eager",
            hidden_dropout_prob=0.0,
            attention_probs_dropout_prob=0.0,
        )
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
        options = {"padding": True, "pad_to_multiple_of": 8, "return_token_type_ids": False}
        found = self.tokenizer(plain, truncation=True, max_length=WINDOW, **options)
        return {name: torch.from_numpy(np.array(rows)) for name, rows in found.items()}

    def lengths(self, captions: Sequence[str]) -> list[int]:
        encoded = self.tokenizer.backend_tokenizer.encode_batch_fast([c.lower() for c in captions])
        return [sum(encoding.attention_mask) for encoding in encoded]

    def forward(self, tokens: Tokens) -> tuple[Tensor, Tensor]:
        """The vectors, and the logits."""
        device = self.probes.weight.device
        tokens = {name: value.to(device, non_blocking=True) for name, value in tokens.items()}
        mask = tokens["attention_mask"][..., None]
        states = self.encoder(**tokens).last_hidden_state.float()
        with torch.autocast(device.type, enabled=False):
            vectors = self.projection((states * mask).sum(1) / mask.sum(1))
            return vectors, self.probes(vectors)

    @torch.no_grad()
    def answers(self, texts: Sequence[str]) -> tuple[Tensor, Tensor]:
        """The same of any number of texts, in half precision."""
        order = np.argsort(self.lengths(texts))
        chunks = [order[at : at + _ASKED_AT_ONCE] for at in range(0, len(order), _ASKED_AT_ONCE)]
        self.to(DEVICE).eval()
        with fast_floats():
            found = [
                torch.cat(self(tokens), 1).half()
                for tokens in prepared(chunks, lambda rows: self.tokens([texts[r] for r in rows]))
            ]
        rows = torch.cat(found)[order.argsort()]
        return rows[:, : -outputs.WIDTH], rows[:, -outputs.WIDTH :]


def _for_teacher(example: Example) -> str:
    return example.for_teacher or (example.text if example.language == "en" else "")


def tune(
    model: TextModel,
    mixture: Mixture,
    checkpoint: Path,
    teacher: TextModel | None = None,
    knows: Callable[[Example], bool] = lambda example: True,
) -> TextModel:
    """The teacher is asked only about what it `knows`."""

    def question(example: Example) -> str:
        return _for_teacher(example) if teacher and knows(example) else ""

    batches = batches_of(model.plan, mixture, model.lengths)
    asked = sorted({question(e) for batch in batches for e in batch} - {""})
    rows_of = {text: row for row, text in enumerate(asked)}

    @cache
    def answers(teacher: TextModel) -> tuple[Tensor, Tensor, Tensor]:
        """Once for all passes, and not at all if the checkpoint leaves nothing to do."""
        vectors, logits = teacher.answers(asked)
        return vectors, logits, vectors[:20_000].float().var(0, correction=0).mean()

    def prepare(number: int) -> tuple[Tokens, Tensor, Tensor, Tensor]:
        examples = batches[number]
        named = [row for row, e in enumerate(examples) if model.plan.pairing and e.for_teacher]
        texts = [e.text for e in examples] + [_for_teacher(examples[row]) for row in named]
        seeds = (f"{number} {row}" for row in [*range(len(examples)), *named])  # twins share theirs
        tokens = model.tokens(list(map(text_variants.misread, texts, map(random.Random, seeds))))
        rows = [rows_of.get(question(example), -1) for example in examples]
        return tokens, outputs.targets(examples), torch.tensor(rows), torch.tensor(named).long()

    def loss(batch: tuple[Tokens, Tensor, Tensor, Tensor]) -> Tensor:
        truth, rows, named = (part.to(DEVICE, non_blocking=True) for part in batch[1:])
        with fast_floats():
            vectors, logits = model(batch[0])
        vectors, logits, twins = vectors[: len(truth)], logits[: len(truth)], logits[len(truth) :]
        total = model.plan.pairing * outputs.gaps(logits[named], twins).sum() / len(truth)
        if teacher is None:
            return total + outputs.loss(logits, truth)
        (wanted, guesses, spread), taught = answers(teacher), rows[:, None] >= 0
        total += outputs.loss(logits, truth, guesses[rows].float().where(taught, torch.nan))
        if model.probes is teacher.probes:  # it imitates the teacher
            misses = ((vectors - wanted[rows]) * taught).square().mean()
            total = total + _VECTOR_WEIGHT * misses / (spread + 1e-3)
        return total

    trained = {n: w for n, w in model.to(DEVICE).named_parameters() if w.requires_grad}
    groups = [
        {"params": [w for name, w in trained.items() if name.startswith("encoder.")]},
        {
            "params": [w for name, w in trained.items() if not name.startswith("encoder.")],
            "lr": max(model.plan.rate, _LEAST_PROBES_RATE),
        },
    ]
    optimiser = torch.optim.AdamW(groups, model.plan.rate, (0.9, 0.98), 1e-6, fused=True)
    kept = Checkpoint(checkpoint, _lessons(mixture, teacher), model.plan)
    fit(model, range(len(batches)), loss, optimiser, kept, prepare)
    return model


def _lessons(mixture: Mixture, teacher: TextModel | None) -> list[object]:
    """What tells one run's data from another's. A teacher is known by its output layer."""
    sets = [
        repr([times, *((e.text, e.labels, e.least_levels, e.for_teacher) for e in examples)])
        for examples, times in mixture
    ]
    return [sets, teacher.probes.weight.tolist() if teacher else None]
