"""The five papers' systems, as methods. `trainers/papers` trains them on these same inputs."""

from memeapp.papers.cdel import Cdel
from memeapp.papers.cnn_bilstm import CnnBilstm
from memeapp.papers.keypoints import Keypoints
from memeapp.papers.ocr_emotion import OcrEmotion
from memeapp.papers.system import System
from memeapp.papers.vgcn import Vgcn

SYSTEMS: dict[str, type[System]] = {
    "cdel": Cdel,
    "cnn-bilstm": CnnBilstm,
    "keypoints": Keypoints,
    "ocr-emotion": OcrEmotion,
    "vgcn": Vgcn,
}
