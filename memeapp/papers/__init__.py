"""The five papers' systems, as methods. `trainers/papers` trains them on these same inputs."""

from memeapp.papers.cdel import Cdel
from memeapp.papers.cnn_bilstm import CnnBilstm
from memeapp.papers.keypoints import Keypoints
from memeapp.papers.ocr_emotion import OcrEmotion
from memeapp.papers.system import System
from memeapp.papers.vgcn import Vgcn
from memeapp.schema.errors import BundleError
from memeapp.stages import Stages
from memeapp.store.manifest import Bundle
from memeapp.verdicts.methods import Method

SYSTEMS: dict[str, type[System]] = {
    "cdel": Cdel,
    "cnn-bilstm": CnnBilstm,
    "keypoints": Keypoints,
    "ocr-emotion": OcrEmotion,
    "vgcn": Vgcn,
}


def paper_method(bundle: Bundle, stages: Stages) -> Method:
    if (system := SYSTEMS.get(bundle.settings.get("system", ""))) is None:
        raise BundleError(f'Bundle "{bundle.manifest.name}" is not a method that memeapp knows.')
    return system(bundle, stages)
