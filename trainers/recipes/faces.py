"""MediaPipe's two face detectors and its 468-point mesh, unchanged, as ONNX."""

from memeapp.store.manifest import Bundle, Manifest
from trainers.export.bundle import Export
from trainers.export.graphs import test_card
from trainers.export.tflite_graphs import translate
from trainers.workspace import Workspace

# Later wheels hold no models.
WHEEL = "mediapipe==0.10.21"
_NETWORKS = {
    "near": (
        "face_detection/face_detection_short_range",
        128,
        -1.0,
        ["scores", "coarse_scores", "boxes", "coarse_boxes"],
    ),
    "far": ("face_detection/face_detection_full_range_sparse", 192, -1.0, ["scores", "boxes"]),
    "mesh": ("face_landmark/face_landmark", 192, 0.0, ["points", "presence"]),
}


def build(workspace: Workspace) -> Bundle:
    export = Export(workspace)
    for name, (file, side, low, outputs) in _NETWORKS.items():
        content = export.wheel_file(f"{name}.tflite", WHEEL, f"mediapipe/modules/{file}.tflite")
        graph = translate(content, f"{name}.tflite", low, outputs)
        export.network(name, graph, {"pixels": test_card(side)}, expected=None)
    return export.finish(
        Manifest(
            name="faces",
            version="1.0.0",
            kind="stage",
            summary="Finds faces and their keypoints: MediaPipe's detectors and face mesh.",
            licence="Apache-2.0, Google.",
            limits=[
                "Faces in profile, mostly covered, or drawn in a flat style are often missed.",
                "Cats and pale-nosed dogs that look straight at the camera can pass for faces.",
                "It tells where a face is, never whose it is.",
            ],
        )
    )
