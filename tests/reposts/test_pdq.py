import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage import data

from memeapp.media.pictures import Picture
from memeapp.reposts import pdq
from memeapp.reposts.fingerprint import Fingerprint

# What the reference implementation gives (pdqhash 0.2.8) for each picture and its mirror image.
REFERENCE = {
    "astronaut": (
        "2d6b1af3a956c529e79ca3d2526fa834d4196c81cedd04de0a26b855fc99b724",
        "383a4fa6f903127c32c9f687073afd43814c39d493a8518b7f73ed0ca9cce271",
    ),
    "chelsea": (
        "5feb5321f01da156898e2bf629a5d3438412cdbd23f48942464526315db33ffd",
        "4afe2e74a548f40bdddb7e237cf086165147b8e876a1dc171310776428e67aa8",
    ),
    "coffee": (
        "8c629e779a663698b9a33866c026726c21a679f61eb6e1f8c79ba7e23c8299e0",
        "8936cb22cb326389acf66d339472272974f22ca34ae3b4ad92cef2a32957c8b5",
    ),
}


@pytest.mark.parametrize("name", REFERENCE)
def test_hashes_agree_with_the_reference(name):
    hashes = Fingerprint.of(Picture(getattr(data, name)())).pdq
    for ours, theirs in zip(hashes[:2], REFERENCE[name], strict=True):
        assert (int.from_bytes(ours) ^ int(theirs, 16)).bit_count() <= 2


def test_a_featureless_picture_has_no_hash():
    assert pdq.pdq_hashes(np.tile(np.arange(100, 140, dtype=np.uint8), (40, 1))) == ()


@given(st.binary(min_size=32, max_size=32), st.permutations(range(256)), st.integers(0, 64))
def test_hashes_are_near_up_to_31_bits_apart(sought, order, apart):
    other = int.from_bytes(sought) ^ sum(1 << bit for bit in order[:apart])
    hashes = np.frombuffer(other.to_bytes(32), np.uint64)[:, None]
    assert len(pdq.near(hashes, sought)) == (apart <= 31)
