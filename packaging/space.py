"""Builds a folder that is a complete Hugging Face Space, and uploads it if given a repo."""

import argparse
import re
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(ROOT))

import launcher  # noqa: E402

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
{before}
host = os.environ.get("GRADIO_SERVER_NAME", "0.0.0.0")
port = os.environ.get("GRADIO_SERVER_PORT", "7860")
options = ["--host", host, "--port", port, "--device", "{device}", "--public", "--no-browser"]
sys.exit(main(["app", *options]))
'''
_ZERO_GPU = """
import spaces

# ZeroGPU starts only a Space that has a GPU function, and hears of it when Gradio launches.
# memeapp never calls this one: it runs on the Space's CPU, and uses no visitor's GPU quota.
spaces.GPU(lambda: None)
"""
_PAID_PLAN = (
    "The Hub asks for payment (402): a Gradio Space on CPU hardware needs a paid plan. A free "
    "personal account can host two Spaces on ZeroGPU hardware instead: run this again with "
    "--zero-gpu and a new folder."
)
_NO_ZERO_GPU = (
    "A free ZeroGPU Space needs a personal account, over 30 days old and with a verified email, "
    'that has fewer than two of them. "python launcher.py --share" needs no account.'
)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new or empty one")
    parser.add_argument("--upload", metavar="REPO")
    parser.add_argument("--public", action="store_true", help="a new Space is private without this")
    hardware = parser.add_mutually_exclusive_group()
    hardware.add_argument("--cuda", action="store_true", help="for a Space with a dedicated GPU")
    hardware.add_argument("--zero-gpu", action="store_true", help="for a free account")
    options = parser.parse_args()
    if options.folder.is_file() or any(options.folder.glob("*")):
        sys.exit(f"{options.folder} is not empty. Give a new folder.")
    lacks_client = options.upload and not find_spec("huggingface_hub")
    if lacks_client or not find_spec("tomllib"):
        launcher.ensure_fitting_python(offline=False)
    if lacks_client:
        if Path(sys.prefix) == launcher.ENVIRONMENT:
            sys.exit(f"{launcher.ENVIRONMENT} is incomplete. Delete it, and start again.")
        return launcher.hand_over(launcher.set_up("cpu", offline=False), *sys.argv)
    build(options.folder, options.cuda, options.zero_gpu)
    print(f"Wrote {options.folder}")
    if options.upload:
        print(upload(options.folder, options.upload, options.public, options.zero_gpu))
    return 0


def build(folder: Path, cuda: bool, zero_gpu: bool) -> None:
    import tomllib

    from memeapp.runtime.nvidia import CUDA_PACKAGE

    for name in ("memeapp", "bundles"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("LICENSE", "NOTICE.md"):
        shutil.copyfile(ROOT / name, folder / name)
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    needs = "\n".join(project["dependencies"]) + "\n"
    (gradio,) = re.findall(r"^gradio[>~=]=(\d+\.\d+)(\.\d+)?", needs, re.M)
    files = {
        "README.md": _README.format(gradio=gradio[0] + (gradio[1] or ".0")),
        "app.py": _APP.format(
            before=_ZERO_GPU if zero_gpu else "", device="auto" if cuda else "cpu"
        ),
        "requirements.txt": re.sub(r"(?m)^onnxruntime(?=[>~=])", CUDA_PACKAGE, needs)
        if cuda
        else needs,
    }
    for name, content in files.items():
        (folder / name).write_text(content, encoding="utf-8")


def upload(folder: Path, repo: str, public: bool, zero_gpu: bool) -> str:
    from huggingface_hub import HfApi, SpaceHardware
    from huggingface_hub.errors import HfHubHTTPError
    from huggingface_hub.utils import httpx

    api = HfApi()
    try:
        made = api.create_repo(
            repo,
            repo_type="space",
            space_sdk="gradio",
            space_hardware=SpaceHardware.ZERO_A10G if zero_gpu else None,
            private=not public,
            exist_ok=True,
        )
        api.upload_folder(repo_id=made.repo_id, repo_type="space", folder_path=folder)
    except HfHubHTTPError as error:
        advice = {
            401: "Set HF_TOKEN to a token that may write, from huggingface.co/settings/tokens.",
            402: _NO_ZERO_GPU if zero_gpu else _PAID_PLAN,
            403: _NO_ZERO_GPU if zero_gpu else "Check that your token may write there.",
        }.get(error.response.status_code, "")
        sys.exit(f"The Hub refused {repo}: {error.server_message or error}\n{advice}".strip())
    except (httpx.HTTPError, ValueError) as error:
        sys.exit(f"Could not upload {repo}: {error}")
    return str(made)


if __name__ == "__main__":
    sys.exit(main())
