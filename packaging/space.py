"""Builds a folder that is a complete Hugging Face Space, and uploads it if given a repo."""

import argparse
import shutil
import sys
import tomllib
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
_README = """---
title: memeapp
emoji: 🖼️
sdk: gradio
sdk_version: {gradio}
python_version: "3.12"
app_file: app.py
license: apache-2.0
short_description: Sentiment, emotion type, misogyny and faces in memes
---

Uploads are deleted after two hours. Set the secret `MEMEAPP_AUTH` to `USER:PASSWORD` for a login.
`NOTICE.md` gives the models' terms: most are for research only.
"""
_APP = '''"""Starts memeapp where a Space expects it."""

import os
import sys

from memeapp.cli import main

host = os.environ.get("GRADIO_SERVER_NAME", "0.0.0.0")
port = os.environ.get("GRADIO_SERVER_PORT", "7860")
sys.exit(main(["app", "--host", host, "--port", port, "--public", "--no-browser"]))
'''


def build(folder: Path, cuda: bool) -> None:
    shutil.copytree(
        ROOT / "memeapp", folder / "memeapp", ignore=shutil.ignore_patterns("__pycache__")
    )
    shutil.copytree(ROOT / "bundles", folder / "bundles")
    for name in ("LICENSE", "NOTICE.md"):
        shutil.copyfile(ROOT / name, folder / name)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    needs = "\n".join(project["dependencies"]) + "\n"
    files = {
        "README.md": _README.format(gradio=metadata.version("gradio")),
        "app.py": _APP,
        "requirements.txt": needs.replace("onnxruntime", "onnxruntime-gpu[cuda,cudnn]")
        if cuda
        else needs,
    }
    for name, content in files.items():
        (folder / name).write_text(content, encoding="utf-8")


def upload(folder: Path, repo: str, public: bool) -> str:
    from huggingface_hub import HfApi

    api = HfApi()
    made = api.create_repo(
        repo, repo_type="space", space_sdk="gradio", private=not public, exist_ok=True
    )
    api.upload_folder(repo_id=made.repo_id, repo_type="space", folder_path=folder)
    return str(made)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new or empty one")
    parser.add_argument("--upload", metavar="REPO")
    parser.add_argument("--public", action="store_true", help="a new Space is private without this")
    parser.add_argument("--cuda", action="store_true", help="for a Space with a dedicated GPU")
    options = parser.parse_args()
    if any(options.folder.glob("*")):
        sys.exit(f"{options.folder} is not empty. Give a new folder.")
    build(options.folder, options.cuda)
    print(
        upload(options.folder, options.upload, options.public)
        if options.upload
        else f"Wrote {options.folder}"
    )
