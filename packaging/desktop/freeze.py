"""Builds `dist/memeapp`, a folder that runs with neither Python nor a network. Needs PyInstaller."""

import shutil
import tempfile
from pathlib import Path

import PyInstaller.__main__

from memeapp.store.store import DEFAULT_BUNDLES, Store

HERE = Path(__file__).resolve().parent
ROOT = HERE.parent.parent
# Gradio reads its own source files, and two of its helpers a version file.
_WHOLE = ("memeapp", "gradio", "gradio_client", "safehttpx", "groovy")

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        PyInstaller.__main__.run(
            [
                *(str(HERE / "frozen.py"), "--name=memeapp", "--noconfirm", f"--paths={ROOT}"),
                *(f"--distpath={ROOT / 'dist'}", f"--workpath={scratch}", f"--specpath={scratch}"),
                f"--add-data={ROOT / 'bundles'}:memeapp/bundles",
                *(f"--collect-all={package}" for package in _WHOLE),
            ]
        )
    folder, store = ROOT / "dist/memeapp", Store()
    for name in DEFAULT_BUNDLES:
        shutil.copytree(store.get(name).folder, folder / "_internal/store/bundles" / name)
    for name in ("LICENSE", "NOTICE.md"):
        shutil.copyfile(ROOT / name, folder / name)
    print(f"Wrote {folder}")
