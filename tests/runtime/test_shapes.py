"""What a GPU is sent and what it sends back, with the processor playing it."""

from collections import defaultdict
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ImageFilter

from memeapp.media.decoding import decode
from memeapp.ocr import detector, recogniser
from memeapp.ocr.ppocr import PPOCR
from memeapp.runtime.devices import CPU, Device
from memeapp.runtime.padding import Padding
from memeapp.store.network import Network
from memeapp.store.store import Store
from tests.runtime.test_devices import HalfOnCpu
from tests.samples import CAPTION, card, kitten, write

PADDINGS = {"detector": Padding([192], square=True), "recogniser": Padding([192])}


@pytest.fixture(scope="module", params=PADDINGS)
def plain_and_padded(request):
    given = (Store().get("ocr"), request.param, HalfOnCpu("cpu"))
    return request.param, Network(*given), Network(*given, PADDINGS[request.param])


@settings(max_examples=6, deadline=None, derandomize=True)
@given(sizes=st.lists(st.tuples(st.integers(1, 6), st.integers(1, 6)), min_size=1, max_size=3))
def test_padding_and_neighbours_change_no_answer(plain_and_padded, sizes):
    name, plain, padded = plain_and_padded
    line = write(card("", size=(160, 48)), "so true", (80, 24), 36)
    examples = [
        [np.array(line.resize((32 * across, 32 * down if name == "detector" else 48)))]
        for across, down in sizes
    ]
    for example, answer in zip(examples, padded.each(examples), strict=True):
        for found, expected in zip(answer, plain(*example), strict=True):
            scale = max(1, abs(expected).max())  # of chances, or of logits and features
            assert abs(found[tuple(map(slice, expected.shape))] - expected).max() < 0.005 * scale


def test_a_shortlist_reads_as_the_whole_alphabet_does():
    bundle, half = Store().get("ocr"), HalfOnCpu("cpu")
    short, whole = (recogniser.Recogniser(bundle, half) for _ in range(2))
    whole._network = Network(bundle, "recogniser", half)
    (sharp,) = decode(card("Café No. 10, 50% off"))
    (blurred,) = decode(card("Café No. 10, 50% off").filter(ImageFilter.GaussianBlur(5)))
    strips = detector.detect(Network(bundle, "detector"), sharp, 1)
    (ours,), (theirs,) = (one.read(blurred, strips, recogniser.QUICK) for one in (short, whole))
    assert any(glyph.rival for glyph in theirs.glyphs)
    assert [(g.char, g.rival, g.frame) for g in ours.glyphs] == [
        (g.char, g.rival, g.frame) for g in theirs.glyphs
    ]
    assert abs(ours.letters - theirs.letters).max() < 0.005


def test_under_cuda_no_session_sees_a_second_shape_or_sends_back_the_whole_alphabet():
    shapes, widths = defaultdict(set), set()

    class Watched(Device):
        def session(self, model):
            real = CPU.session(model)

            def run(names, feed):
                outputs = real.run(names, feed)
                if len(feed) > 1:  # not the check at loading
                    shapes[real].add(feed["pixels"].shape)
                    widths.update(output.shape[-1] for output in outputs)
                return outputs

            return SimpleNamespace(
                run=run, get_inputs=real.get_inputs, get_outputs=real.get_outputs
            )

    engine, words = PPOCR(Store().get("ocr"), Watched("cuda")), CAPTION.split()
    for count in range(1, 5):
        text = " ".join(words[:count])
        picture = write(kitten().resize((480 + 30 * count, 400)), text, (260, 350), 36, "white")
        assert [line.text for line in engine.read(*decode(picture))] == [text]
    assert 1 < len(shapes) <= 6
    assert {len(seen) for seen in shapes.values()} == {1}
    assert max(widths) <= 1024
