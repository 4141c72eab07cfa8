"""Tunes RoBERTa on all tasks at once, through low-rank adapters."""

import random
import re
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModel, AutoTokenizer

from memeapp.encoders.wording import normalise
from memeapp.schema.tasks import CLASSES, GRADED, MISOGYNY_TYPES
from trainers.datasets import texts
from trainers.datasets.contrast import contrast_sentences, misspell
from trainers.datasets.examples import Example, in_split
from trainers.datasets.memes import labelled_memes
from trainers.training.loop import DEVICE, FAST_FLOAT, fit

REPO, REVISION = "FacebookAI/roberta-base", "e2da8e2f811d1448a5b465c236feacd80ffbac7b"
WINDOW = 64  # tokens
RANK = 16
FIRST_TUNED_LAYER = 2
# A graded task has one output for each of "at least 1", "at least 2" and "at least 3".
OUTPUTS = [
    *(f"{task}.{label}" for task, labels in CLASSES.items() for label in labels),
    *(f"{task}.{level}" for task in GRADED for level in (1, 2, 3)),
    *("motivation", "misogyny", *MISOGYNY_TYPES, "people_offence"),
]


class Adapted(nn.Module):
    def __init__(self, base: nn.Linear) -> None:
        super().__init__()
        self.base = base
        self.down = nn.Parameter(torch.randn(RANK, base.in_features) / base.in_features**0.5)
        self.up = nn.Parameter(torch.zeros(base.out_features, RANK))

    def forward(self, x: Tensor) -> Tensor:
        low = functional.linear(x, self.down.to(x.dtype)).flatten(0, 1)
        return (
            self.base(x).flatten(0, 1).addmm(low, self.up.to(x.dtype).T).unflatten(0, x.shape[:2])
        )


class TextModel(nn.Module):
    def __init__(self, dtype: torch.dtype) -> None:
        super().__init__()
        self.tokenizer = AutoTokenizer.from_pretrained(REPO, revision=REVISION)
        self.roberta = AutoModel.from_pretrained(
            REPO,
            revision=REVISION,
            dtype=dtype,
            add_pooling_layer=False,
            attn_implementation="eager",  # the fused kernel is slow in bfloat16 on a CPU
            hidden_dropout_prob=0.0,
            attention_probs_dropout_prob=0.0,
        ).requires_grad_(False)
        for layer in self.roberta.encoder.layer[FIRST_TUNED_LAYER:]:
            for name, module in list(layer.named_modules()):
                if isinstance(module, nn.Linear):
                    layer.set_submodule(name, Adapted(module))
        self.probes = nn.Linear(self.roberta.config.hidden_size, len(OUTPUTS))

    def embed(self, captions: list[str]) -> Tensor:
        tokens = self.tokenizer(
            captions, padding=True, truncation=True, max_length=WINDOW, return_tensors="pt"
        ).to(self.probes.weight.device)
        mask = tokens["attention_mask"][..., None]
        return (self.roberta(**tokens).last_hidden_state.float() * mask).sum(1) / mask.sum(1)

    def loss(self, batch: list[Example]) -> Tensor:
        embedding = self.embed([example.text for example in batch])
        logits = self.probes(functional.dropout(embedding, 0.1, self.training))
        targets = torch.tensor([_targets(example) for example in batch], device=logits.device)
        known, targets = ~targets.isnan(), targets.nan_to_num()
        losses = functional.binary_cross_entropy_with_logits(logits, targets, reduction="none")
        for task in CLASSES:
            columns = [i for i, name in enumerate(OUTPUTS) if name.startswith(f"{task}.")]
            losses[:, columns] = -targets[:, columns] * logits[:, columns].log_softmax(1)
        weights = [{"misogyny": 2.5, "feeling": 0.5}.get(n.split(".")[0], 1.0) for n in OUTPUTS]
        return (losses * known * logits.new_tensor(weights)).sum() / len(batch)


def tune(data: Path, checkpoint: Path) -> TextModel:
    """Train, and return the adapters on the float32 base."""
    torch.manual_seed(0)
    model = TextModel(FAST_FLOAT).to(DEVICE)
    batches = _batches(data, model)
    trained = [weight for weight in model.parameters() if weight.requires_grad]
    fit(model, batches, model.loss, torch.optim.AdamW(trained, 6e-4, fused=True), checkpoint)
    exact = TextModel(torch.float32)
    exact.load_state_dict(torch.load(checkpoint, map_location="cpu")["model"], strict=False)
    return exact.eval()


def _targets(example: Example) -> list[float]:
    targets = []
    for output in OUTPUTS:
        task, _, part = output.partition(".")
        value = example.labels.get(task)
        if value is None or (task in MISOGYNY_TYPES and not example.labels["misogyny"]):
            targets.append(float("nan"))
        elif task in CLASSES:
            targets.append(float(CLASSES[task][value] == part))
        elif task in GRADED and example.picture is None and 0 < value < int(part):
            targets.append(float("nan"))  # the text sets give a least level, not an exact one
        else:
            targets.append(float(value >= int(part or 1)))
    return targets


def _batches(data: Path, model: TextModel, size: int = 32) -> list[list[Example]]:
    """Four rounds, from text sets to memes to contrast sentences, in batches of similar length."""
    rng = random.Random(0)
    memes = [meme for meme in in_split(labelled_memes(data), "train") if meme.text]
    edos = in_split(texts.edos(data), "train")
    sexist = [post for post in edos if post.labels["misogyny"]]
    plain = [post for post in edos if not post.labels["misogyny"]]
    contrast = in_split(contrast_sentences(), "train")
    comments = texts.goemotions(data)
    feelings = [comment for comment in comments if "feeling" in comment.labels]
    filler = [c.text for c in comments if c.labels.get("sentiment") and len(c.text) < 70]
    # Each set, with how many of it go into each round.
    mixture = [
        (memes, (len(memes), len(memes), len(memes), 1500)),
        (sexist, (3398, 3398, 2400, 1000)),
        (plain, (7000, 6000, 4000, 2200)),
        (contrast, (1500, 1500, 1200, len(contrast))),
        (contrast, (0, 0, 0, len(contrast))),
        (comments, (2200, 1000, 500, 0)),
        (feelings, (1000, 600, 300, 0)),
        (texts.hatemoji(data), (1400, 900, 400, 0)),
        (texts.hahackathon(data), (2200, 1200, 300, 0)),
        (texts.tweeteval(data, "offensive", "offence"), (2200, 1200, 400, 0)),
        (texts.tweeteval(data, "irony", "sarcasm"), (1200, 600, 0, 0)),
        (texts.tweeteval(data, "sentiment", "sentiment", "val"), (1200, 800, 0, 0)),
    ]
    batches = []
    for turn in range(4):
        drawn = [
            e for pool, counts in mixture for e in rng.sample(pool, min(len(pool), counts[turn]))
        ]
        drawn = [_augment(example, filler, rng) for example in drawn]
        rng.shuffle(drawn)
        lengths = [len(ids) for ids in model.tokenizer([e.text for e in drawn])["input_ids"]]
        order = sorted(range(len(drawn)), key=lengths.__getitem__)
        round_ = [[drawn[i] for i in order[at : at + size]] for at in range(0, len(order), size)]
        rng.shuffle(round_)
        batches += round_
    return batches


def _augment(example: Example, filler: list[str], rng: random.Random) -> Example:
    """What OCR and memes do to a text: lost punctuation and spaces, odd spellings, padding."""
    text, labels = (
        normalise(example.text.replace("[URL]", "").replace("[USER]", "")),
        example.labels,
    )
    if example.picture is None and "misogyny" in labels and len(text) < 90 and rng.random() < 0.1:
        parts = [normalise(rng.choice(filler)), text]
        text = " ".join(parts if rng.random() < 0.7 else parts[::-1])
        labels = {task: labels[task] for task in ("misogyny", "offence") if task in labels}
    if rng.random() < 0.25:
        text = re.sub(r"[.,!?']", "", text)
    if rng.random() < 0.1:
        text = misspell(text, rng)
    if rng.random() < 0.1:
        text = re.sub(" ", lambda _: " " * (rng.random() > 0.1), text)
    return replace(example, text=text, labels=labels)
