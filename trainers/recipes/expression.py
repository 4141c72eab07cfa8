"""Expression from a small CNN and the keypoints, and sentiment from the keypoints alone, on FER+."""

import numpy as np
import onnx
import torch
from scipy.optimize import linear_sum_assignment
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_eval

from memeapp.faces.expression import CROP_SIDE
from memeapp.schema.tasks import SENTIMENTS
from memeapp.store.manifest import Bundle, Manifest
from trainers.datasets.fer import EXPRESSIONS, POLARITY, fer_faces
from trainers.export.bundle import Export
from trainers.export.graphs import Graph
from trainers.features.faces import see_faces
from trainers.training.checkpoints import Checkpoint
from trainers.training.loop import DEVICE, fast_floats, fit, shuffled_batches
from trainers.workspace import Workspace

_PIXEL_EPOCHS, _KEYPOINT_EPOCHS = 24, 30
_TO_POLARITY = np.eye(3, dtype=np.float32)[POLARITY]


def _pixel_network() -> nn.Sequential:
    layers: list[nn.Module] = []
    channels = 1
    for stage in ((32,), (64, 64), (112, 112), (176, 176)):
        layers += [nn.MaxPool2d(2)] if layers else []
        for width in stage:
            layers += [
                nn.Conv2d(channels, width, 3, padding=1, bias=False),
                nn.BatchNorm2d(width),
                nn.ReLU(True),
            ]
            channels = width
    return nn.Sequential(
        *layers, nn.AvgPool2d(2), nn.Flatten(), nn.Dropout(0.3), nn.Linear(channels * 9, 8)
    )


def _keypoint_network() -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(194, 256), nn.ReLU(), nn.Linear(256, 128), nn.ReLU(), nn.Linear(128, 8)
    )


def _standardised(crops: Tensor) -> Tensor:
    return functional.layer_norm(crops.float(), crops.shape[-2:], eps=25.0)


def _jittered(crops: Tensor) -> Tensor:
    """Mirrored, shifted, turned and zoomed, and sometimes with a bar over it, as captions are."""
    count = len(crops)
    noise = torch.rand(8, count) * 2 - 1
    angle, zoom, flip = noise[0] * 0.15, 1 + noise[1] * 0.1, noise[2].sign()
    cos, sin = angle.cos() * zoom, angle.sin() * zoom
    matrix = torch.stack([cos * flip, -sin, noise[3] * 0.1, sin * flip, cos, noise[4] * 0.1], 1)
    grid = functional.affine_grid(matrix.view(-1, 2, 3), [count, 1, CROP_SIDE, CROP_SIDE], False)
    moved = functional.grid_sample(_standardised(crops[:, None]), grid, "bilinear", "border", False)
    axis = torch.linspace(-1, 1, CROP_SIDE)
    rows, columns = (axis - noise[5, :, None]).abs() < 0.2, (axis - noise[6, :, None]).abs() < 0.4
    hidden = rows[:, :, None] & columns[:, None] & (noise[7] > 0.3)[:, None, None]
    return moved.masked_fill(hidden[:, None], 0).to(DEVICE, memory_format=torch.channels_last)


def build(workspace: Workspace) -> Bundle:
    faces = fer_faces(workspace.data)
    seen = see_faces(workspace, faces)
    usable = (faces.split == "train") & (faces.votes.sum(1) > 0.5)
    votes = functional.normalize(torch.tensor(faces.votes), p=1).to(DEVICE)
    crops, shapes = torch.tensor(seen.crops), torch.tensor(seen.shapes)

    torch.manual_seed(0)
    cnn = _pixel_network().to(DEVICE, memory_format=torch.channels_last)

    def pixel_loss(rows: Tensor) -> Tensor:
        batch = _jittered(crops[rows])
        with fast_floats():
            return functional.cross_entropy(cnn(batch).float(), votes[rows])

    batches = shuffled_batches(np.flatnonzero(usable), 64, _PIXEL_EPOCHS)
    optimiser = torch.optim.AdamW(cnn.parameters(), 2e-3, weight_decay=0.1, fused=True)
    checkpoint = Checkpoint(workspace.cache / "expression.pt", [seen.crops, faces.votes, usable])
    fit(cnn, batches, pixel_loss, optimiser, checkpoint)
    cnn.cpu()

    mlp = _fit_keypoints(shapes[usable & seen.found], votes.cpu()[usable & seen.found])

    # Validation faces decide how far each network is believed, which also calibrates them.
    held = (faces.split == "validation") & seen.found & (faces.label >= 0)
    with torch.no_grad():
        by_pixels = torch.cat(
            [cnn(_standardised(part[:, None])) for part in crops[held].split(256)]
        ).numpy()
        by_shape = mlp(shapes[held].flatten(1)).numpy()
    blend = LogisticRegression(C=0.1, max_iter=1000).fit(
        np.hstack([by_pixels, by_shape]), faces.label[held]
    )
    polarity = LogisticRegression(C=0.1, max_iter=1000).fit(by_shape, POLARITY[faces.label[held]])

    export = Export(workspace)
    inputs = {"crop": seen.crops[held][:4], "keypoints": seen.shapes[held][:4]}
    expected = blend.predict_proba(np.hstack([by_pixels, by_shape]))
    export.network("expression", _graph(cnn, mlp, blend, polarity), inputs, expected[:4])
    return export.finish(
        Manifest(
            name="expression",
            version="1.0.0",
            kind="stage",
            summary="A face's expression and sentiment, from its pixels and its 97 keypoints.",
            licence="For research only: FER2013 states no licence. FER+'s labels are MIT.",
            training_data=[
                "FER2013 (Goodfellow et al., 2013), "
                "labelled by FER+'s ten taggers (Barsoum et al., 2016)"
            ],
            limits=[
                "An expression is not a person's feelings.",
                "It learnt from photographs; cartoons and animals are answered less well.",
                "Disgust, fear and contempt are rare in the data, and often missed.",
            ],
            scores={"validation accuracy": float((expected.argmax(1) == faces.label[held]).mean())},
            settings={"expressions": EXPRESSIONS, "sentiments": SENTIMENTS, "sure_above": 0.6},
            requires={"faces": workspace.store.get("faces").manifest.version},
        )
    )


def _fit_keypoints(shapes: Tensor, votes: Tensor) -> nn.Sequential:
    """Trained on partly whitened points, mirrored too; the whitening is folded into the first layer."""
    flip = torch.tensor([-1.0, 1.0])
    _, mirror = linear_sum_assignment(torch.cdist(shapes.mean(0), shapes.mean(0) * flip))
    points, votes = torch.cat([shapes, shapes[:, mirror] * flip]).flatten(1), votes.repeat(2, 1)
    variances, directions = torch.linalg.eigh(points.T.cov())
    mean, whitening = points.mean(0), directions / (variances.clamp(0) + 1e-4).sqrt()
    white = (points - mean) @ whitening
    torch.manual_seed(0)
    mlp = _keypoint_network()

    def loss(rows: Tensor) -> Tensor:
        return functional.cross_entropy(
            mlp(white[rows] + 0.1 * torch.randn(len(rows), 194)), votes[rows]
        )

    batches = shuffled_batches(np.arange(len(white)), 256, _KEYPOINT_EPOCHS)
    fit(mlp, batches, loss, torch.optim.AdamW(mlp.parameters(), 2e-3, weight_decay=0.5))
    first = mlp[0]
    first.weight.data = first.weight.data @ whitening.T
    first.bias.data -= first.weight.data @ mean
    return mlp


def _graph(
    cnn: nn.Sequential, mlp: nn.Sequential, blend: LogisticRegression, polarity: LogisticRegression
) -> onnx.ModelProto:
    graph = Graph()
    op = graph.op

    def run(x: str, network: nn.Sequential) -> str:
        for index, layer in enumerate(network):
            if isinstance(layer, nn.Conv2d):
                kernel, bias = (
                    p.detach().numpy()
                    for p in fuse_conv_bn_eval(layer, network[index + 1]).parameters()
                )
                x = op("Conv", x, graph.half(kernel), bias, pads=[1, 1, 1, 1])
            elif isinstance(layer, nn.Linear):
                x = op(
                    "Gemm",
                    op("Flatten", x),
                    *(p.detach().numpy() for p in layer.parameters()),
                    transB=1,
                )
            elif isinstance(layer, nn.MaxPool2d | nn.AvgPool2d):
                kind = "MaxPool" if isinstance(layer, nn.MaxPool2d) else "AveragePool"
                x = op(kind, x, kernel_shape=[2, 2], strides=[2, 2])
            elif isinstance(layer, nn.ReLU):
                x = op("Relu", x)
        return x

    def probabilities(x: str, model: LogisticRegression) -> str:
        return op("Softmax", op("Gemm", x, model.coef_, model.intercept_, transB=1))

    crop = op(
        "Cast",
        graph.input("crop", np.uint8, ["batch", CROP_SIDE, CROP_SIDE]),
        to=onnx.TensorProto.FLOAT,
    )
    crop = op(
        "LayerNormalization",
        op("Unsqueeze", crop, [1]),
        np.ones((CROP_SIDE, CROP_SIDE)),
        axis=2,
        epsilon=25.0,
    )
    by_shape = run(graph.input("keypoints", np.float32, ["batch", 97, 2]), mlp)
    expression = probabilities(op("Concat", run(crop, cnn), by_shape, axis=1), blend)
    return graph.model(
        expression=expression,
        sentiment=op("MatMul", expression, _TO_POLARITY),
        keypoint_sentiment=probabilities(by_shape, polarity),
    )
