"""The OCR, beside three other engines on the same files."""

import hashlib
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from memeapp.analyzer import Analyzer
from trainers.datasets.rendering import rendered_memes, rendered_screenshots
from trainers.evaluation.markdown import table
from trainers.evaluation.metrics import estimate
from trainers.evaluation.text_metrics import exact, word_f1
from trainers.evaluation.verdicts import held_out_memes
from trainers.features.vectors import analyses
from trainers.workspace import Workspace

_PEERS = {"RapidOCR": "rapidocr", "EasyOCR": "easyocr", "Tesseract": "tesseract"}
_SHARED = 50  # files of each set that the peers read too


def sections(workspace: Workspace, analyzer: Analyzer) -> Iterator[str]:
    data, fonts, reader = workspace.data, workspace.fonts, analyzer.using(only="text")
    met = [(Path(str(meme.picture)), meme.text) for meme in held_out_memes(workspace)]
    sets = {
        "MET-Meme, its transcripts": (met, analyzer),
        "Rendered memes": (_saved(workspace, rendered_memes(data, fonts, 300, 1)), reader),
        "Rendered posts, all lines": (
            _saved(workspace, rendered_screenshots(data, fonts, 100, 1)),
            reader,
        ),
    }
    if (transcripts := data / "memes/screenshots.csv").exists():
        posts = pd.read_csv(transcripts).query("split == 'test'")
        real = [(data / "memes/pictures" / post.file, post.text) for post in posts.itertuples()]
        sets["Real screenshots, model-transcribed, all lines"] = (real, reader)
    rows = []
    for name, (pairs, ours) in sets.items():
        paths, truths = zip(*pairs, strict=True)
        captions = [result.text for result in analyses(workspace, ours, [(p, None) for p in paths])]
        read = [
            " ".join(line.text for line in text.lines) if "all lines" in name else text.value
            for text in captions
            if text is not None
        ]
        assert len(read) == len(truths)
        readers = (
            [("memeapp", read), ("memeapp", read[:_SHARED])]
            if workspace.peers
            else [("memeapp", read)]
        )
        for peer, part in _PEERS.items() if workspace.peers else ():
            readers.append(
                (peer, [row["text"] for row in workspace.by_peer(part, paths[:_SHARED])])
            )
        for engine, texts in readers:
            f1, whole = (
                estimate(np.mean, np.array(list(map(of, texts, truths)))) for of in (word_f1, exact)
            )
            # `lines` has the caption first, so its order is not the page's.
            rows.append((name, engine, len(texts), f1, None if "all lines" in name else whole))
    names = ", ".join(font.stem if font else "Pillow's own" for font in fonts)
    yield (
        "## Reading\n\nCase and punctuation are ignored, and chance is 0. MET-Meme's transcripts have "
        "typos, so 1 is out of reach there. The rendered sets have captions that the OCR "
        f"was not tuned on, in these fonts: {names}. Other engines run with their defaults, "
        f"on the first {_SHARED} files."
    )
    yield table(("Pictures", "Engine", "n", "Word F1", "Whole text exact, in order"), rows)


def _saved(workspace: Workspace, rendered: Iterable[tuple[bytes, str]]) -> list[tuple[Path, str]]:
    (folder := workspace.cache / "rendered").mkdir(exist_ok=True)
    saved = []
    for content, text in rendered:
        path = folder / f"{hashlib.sha256(content).hexdigest()[:16]}.jpg"
        if not path.exists():
            path.write_bytes(content)
        saved.append((path, text))
    return saved
