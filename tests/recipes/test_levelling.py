"""Evening out channels changes no answer, and spares int8 most of its error."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

from memeapp.runtime.devices import CPU
from memeapp.runtime.precision import INT8_WHOLE, for_cpu
from memeapp.store.assembly import fill
from trainers.export.graphs import Graph
from trainers.export.levelling import measured_units
from trainers.export.transformer import Layers


@pytest.mark.parametrize("seed", range(3))
def test_a_loud_channel_no_longer_drowns_the_others(seed):
    torch.manual_seed(seed)
    network, x = torch.nn.ModuleDict({"map": torch.nn.Linear(64, 32)}), torch.randn(50, 64)
    x[:, seed] *= 200
    network["map"].weight.data[:, seed] /= 200
    with measured_units(network, 0.5) as units:
        expected = network["map"](x).numpy()
    weights = SimpleNamespace(get=lambda graph, name: graph.constant(network.state_dict()[name]))
    config = SimpleNamespace(layer_norm_eps=0, num_attention_heads=1)

    def error(units, build):
        graph = Graph()
        given = graph.input("x", np.float32, x.shape)
        y = Layers(graph, weights, config, {}, units).linear(given, "map", INT8_WHOLE)
        session = CPU.session(build(fill(graph.model(y=y), {})).SerializeToString())
        return np.std(session.run(None, {"x": x.numpy()})[0] - expected)

    assert error(units, lambda model: model) < 1e-5
    assert error(units, for_cpu) < error({}, for_cpu) / 4
