"""The two encoders without quantisation, to measure what int8 costs and gains."""

import shutil
from dataclasses import replace
from pathlib import Path

from memeapp.store.assembly import float_model
from memeapp.store.manifest import MANIFEST, Bundle
from memeapp.store.sources import fetch
from memeapp.store.store import shipped_bundles


def float_bundle(name: str, cache: Path) -> Bundle:
    """Kept in `cache`/float/`name`."""
    shipped, folder = shipped_bundles()[name], cache / "float" / name
    stamp = shipped.manifest.fingerprint
    if (folder / MANIFEST).exists() and Bundle.open(folder).manifest.assembled_from == stamp:
        return Bundle.open(folder)
    shutil.copytree(
        shipped.folder, folder, ignore=shutil.ignore_patterns(MANIFEST), dirs_exist_ok=True
    )
    sources = {
        key: fetch(source, cache / "downloads") for key, source in shipped.manifest.sources.items()
    }
    for key, source in shipped.manifest.sources.items():
        if source.keep:
            shutil.copyfile(sources[key], folder / key)
    (folder / f"{name}.cpu.onnx").write_bytes(
        float_model(shipped, name, sources).SerializeToString()
    )
    return Bundle.seal(folder, replace(shipped.manifest, assembled_from=stamp))
