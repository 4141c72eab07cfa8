"""The model card that every bundle carries, written from its manifest."""

from pathlib import Path

from memeapp.store.manifest import Bundle, Manifest


def seal_with_card(folder: Path, manifest: Manifest) -> Bundle:
    (folder / "README.md").write_text(_card(manifest), encoding="utf-8", newline="\n")
    return Bundle.seal(folder, manifest)


def _card(manifest: Manifest) -> str:
    publishers = {source.hub or f"the wheel {source.wheel}" for source in manifest.sources.values()}
    sections = {
        "Built on": sorted(publishers) + [f"bundle {n} {v}" for n, v in manifest.requires.items()],
        "Training data": manifest.training_data,
        "Scores": [f"{name}: {score:.3f}" for name, score in manifest.scores.items()],
        "Limits": manifest.limits,
        "Terms": [manifest.licence],
    }
    parts = [f"# memeapp bundle `{manifest.name}` {manifest.version}", manifest.summary]
    for title, items in sections.items():
        if items:
            parts += [f"## {title}", "\n".join(f"- {item}" for item in items)]
    return "\n\n".join(parts) + "\n"
