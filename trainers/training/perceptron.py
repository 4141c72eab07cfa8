"""A two-layer classifier on a frozen network's features, small enough to ride in its graph."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from trainers.export.graphs import Graph
from trainers.training.loop import fit, shuffled_batches


@dataclass(frozen=True)
class Perceptron:
    layers: list[tuple[NDArray[np.float32], NDArray[np.float32]]]  # each one's matrix and bias

    def chances(self, graph: Graph, features: str) -> str:
        """Adds the classifier to a graph."""
        for (matrix, bias), kind in zip(self.layers, ("Relu", "Softmax"), strict=True):
            product = graph.op("MatMul", features, graph.half(matrix))
            features = graph.op(kind, graph.op("Add", product, bias))
        return features


def fit_perceptron(
    features: NDArray[Any], labels: NDArray[np.int64], hidden: int, epochs: int
) -> Perceptron:
    x, y = torch.tensor(features, dtype=torch.float32), torch.tensor(labels)
    mean, spread = x.mean(0), x.std(0) + 0.05 * x.std()
    x.sub_(mean).div_(spread)
    torch.manual_seed(0)
    first, second = nn.Linear(x.shape[1], hidden), nn.Linear(hidden, int(y.max()) + 1)
    network = nn.Sequential(first, nn.ReLU(), second)

    def loss(rows: Tensor) -> Tensor:
        dropped = x[rows] * (torch.rand(x.shape[1]) > 0.2) / 0.8
        return functional.cross_entropy(network(dropped), y[rows])

    optimiser = torch.optim.AdamW(network.parameters(), 4e-3, weight_decay=0.1)
    fit(network, shuffled_batches(np.arange(len(x)), 256, epochs), loss, optimiser)
    first.weight.data /= spread
    first.bias.data -= first.weight.data @ mean
    return Perceptron([(n.weight.data.numpy().T, n.bias.data.numpy()) for n in (first, second)])
