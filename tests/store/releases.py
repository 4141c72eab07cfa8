"""Two releases of tiny stand-in bundles, whose encoders really differ: in weights and in width."""

import json
import shutil

import numpy as np
from onnx import numpy_helper
from onnx.parser import parse_model
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers

from memeapp.schema.tasks import TASKS
from memeapp.store.assembly import assemble
from memeapp.store.manifest import Bundle, Manifest

WIDTHS = {"1.0.0": (4, 4), "2.0.0": (6, 5)}  # of the picture's vector and the caption's
WORDS = ["<s>", "<pad>", "</s>", "<unk>", "red", "blue", "day"]
_HEADER = '<ir_version: 10, opset_import: ["": 20]>'
_GRAPHS = {
    "vision": """g (uint8[n,8,8,3] pixels) => (float[n,w] y) <int64[2] axes = {1, 2}> {
        real = Cast<to=1>(pixels)
        colour = ReduceMean<keepdims=0>(real, axes)
        y = MatMul(colour, table) }""",
    "language": """g (int64[n,t] ids, int32[n,t] mask) => (float[n,w] y) <int64[1] axes = {1}> {
        rows = Gather(table, ids)
        y = ReduceMean<keepdims=0>(rows, axes) }""",
}


def write_release(shipped, version):
    """1.0.0 is written in bundle format 1, and has no heads for harm."""
    rng = np.random.default_rng(int(version[0]))
    picture, caption = WIDTHS[version]
    for name, shape, settings in (
        ("vision", (3, picture), {"side": 8}),
        (
            "language",
            (len(WORDS), caption),
            {"window": 64, "start_id": 0, "pad_id": 1, "end_id": 2},
        ),
    ):
        (folder := shipped / name).mkdir(parents=True)
        graph = parse_model(_HEADER + _GRAPHS[name])
        graph.graph.initializer.append(numpy_helper.from_array(_normal(rng, shape), "table"))
        (folder / f"{name}.graph.onnx").write_bytes(graph.SerializeToString())
        if name == "language":
            tokenizer = Tokenizer(models.WordLevel({w: i for i, w in enumerate(WORDS)}, "<unk>"))
            tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
            tokenizer.save(str(folder / "tokenizer.json"))
            (folder / "english.txt").write_text(" ".join(WORDS))
        _seal(folder, version, "stage", settings=settings, networks={name: ["cpu"]})
    tasks = [task for task in TASKS.values() if version != "1.0.0" or task.part != "harm"]
    write_heads(shipped / "heads", version, tasks, {"vision": version, "language": version})


def write_heads(folder, version, tasks, requires, widths=None, lift=0):
    rng, (picture, caption) = np.random.default_rng(0), widths or WIDTHS[version]
    weights, rules = {}, {}
    for task in tasks:
        for mode, width in (("both", picture + caption), ("text", caption), ("picture", picture)):
            weights[f"{task.name}.{mode}.weight"] = _normal(rng, (width, task.outputs))
            weights[f"{task.name}.{mode}.bias"] = _normal(rng, task.outputs) + lift
        rules[task.name] = (
            {"labels": list(task.labels), "weights": [1.0] * task.outputs, "sure_above": 0.5}
            if task.labels
            else {"thresholds": [0.5] * task.outputs, "margin": 0.1}
        )
    folder.mkdir(parents=True)
    save_file(weights, folder / "heads.safetensors")
    _seal(folder, version, "heads", settings={"tasks": rules}, requires=requires)


def install_flat(shipped, home):
    """The store as 1.0.0 left it."""
    for source in shipped.iterdir():
        (folder := home / "bundles" / source.name).mkdir(parents=True)
        assemble(Bundle.open(source), folder, home / "downloads")
        stored = json.loads((source / "manifest.json").read_text())
        files = Bundle.open(folder).manifest.files
        origin = Manifest(**stored).fingerprint  # of the settings as they were written
        finished = stored | {"files": files, "assembled_from": origin}
        (folder / "manifest.json").write_text(json.dumps(finished))


def upgrade(shipped):
    for name in ("vision", "language"):
        (shipped / "earlier" / name).mkdir(parents=True)
        (shipped / name).rename(shipped / "earlier" / name / "1.0.0")
    shutil.rmtree(shipped / "heads")
    write_release(shipped, "2.0.0")


def _seal(folder, version, kind, **fields):
    Bundle.seal(folder, Manifest(folder.name, version, kind, "A stand-in.", "None.", **fields))
    if version == "1.0.0":
        stored = json.loads((folder / "manifest.json").read_text()) | {"format": 1}
        del stored["pinned"]
        stored["settings"] = {k: v for k, v in stored["settings"].items() if not k.endswith("_id")}
        (folder / "manifest.json").write_text(json.dumps(stored))


def _normal(rng, shape):
    return rng.normal(size=shape).astype(np.float32)
