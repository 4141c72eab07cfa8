import io
import subprocess
import sys
from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from memeapp.media.clips import Clip
from memeapp.media.containers import video_type
from memeapp.media.decoding import decode, looks_like_picture
from memeapp.media.playback import playable
from memeapp.schema.errors import InputError
from tests.clips import video
from tests.samples import CAPTION, card, encoded

KINDS = [
    ("mp4", "libx264", "video/mp4"),
    ("mov", "libx265", "video/quicktime"),
    ("webm", "libvpx-vp9", "video/webm"),
    ("matroska", "mpeg4", "video/x-matroska"),
]
GREYS = [Image.new("RGB", (64, 48), (4 * step,) * 3) for step in range(60)]


def frames_of(content):
    return list(decode(content)[0].footage.frames())


def differ(pixels, image):
    return np.abs(pixels.astype(int) - np.asarray(image)).mean()


@pytest.mark.parametrize(("kind", "codec", "media_type"), KINDS)
def test_each_container_is_known_by_its_content(reader, tmp_path, kind, codec, media_type):
    (path := tmp_path / "http:clip.gif").write_bytes(content := video([card()] * 3, kind, codec))
    assert video_type(content) == media_type
    assert looks_like_picture(content[:32])
    assert reader.analyze(path).text.value == CAPTION


@pytest.mark.parametrize(
    "start",
    [b"\0\0\0\x20ftypM4A ", b"\0\0\0\x1cftypavif", b"\0\0\0\x18ftypheic", b"The free lunch"],
)
def test_songs_pictures_and_prose_are_not_videos(start):
    assert video_type(start) is None


@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
@pytest.mark.parametrize("mirrored", [False, True])
def test_rotation_turns_a_video_upright(degrees, mirrored):
    stored = (ImageOps.mirror(card()) if mirrored else card()).rotate(-degrees, expand=True)
    content = video([stored], prepare=lambda t: t.set_display_rotation(degrees, hflip=mirrored))
    assert differ(decode(content)[0].pixels, card()) < 2


def test_pixels_that_are_not_square_are_stretched():
    def anamorphic(track):
        track.codec_context.sample_aspect_ratio = Fraction(2)

    (clip,) = decode(video([card().resize((300, 300))], prepare=anamorphic))
    assert (clip.width, clip.height) == (600, 300)


def test_black_text_on_a_transparent_sticker_is_read(reader):
    sticker = [card(mode="RGBA", paper=(0, 0, 0, 0))] * 2
    content = video(
        sticker,
        "webm",
        "libvpx-vp9",
        prepare=lambda t: setattr(t.codec_context, "pix_fmt", "yuva420p"),
    )
    assert reader.analyze(content).text.value == CAPTION


@pytest.mark.parametrize(("kind", "codec"), [kind[:2] for kind in KINDS])
def test_frames_have_their_times_and_can_be_fetched_by_number(kind, codec):
    content = video(
        GREYS, kind, codec, prepare=lambda track: setattr(track.codec_context, "gop_size", 12)
    )
    frames = frames_of(content)
    assert [frame.number for frame in frames] == list(range(60))
    assert (frames[25].start, frames[-1].end) == pytest.approx((1, 2.4))
    for fetched, frame in zip(decode(content, range(60)), frames, strict=True):
        assert np.array_equal(fetched.pixels, frame.pixels())
    with pytest.raises(InputError, match="no frame 60"):
        decode(content, [60])


def test_a_clip_s_cover_is_its_first_frame_that_is_not_blank():
    (clip,) = decode(video([card("")] * 5 + [card()] * 5))
    assert isinstance(clip, Clip)
    assert clip.frame == 5


@pytest.mark.parametrize(("kind", "options"), [("mp4", {}), ("matroska", {"live": "1"})])
def test_a_long_video_is_refused_whether_or_not_its_header_says_so(kind, options):
    with pytest.raises(InputError, match="limit of 10 minutes"):
        decode(video(GREYS[:1] * 700, kind, rate=1, **options))


def test_a_huge_frame_is_refused():
    with pytest.raises(InputError, match="16,777,216 pixels a frame"):
        decode(video([Image.new("RGB", (4200, 4200))], "mov", "mpeg4"))


@pytest.mark.parametrize(("kind", "codec"), [each[:2] for each in KINDS])
def test_tags_that_are_not_utf_8_do_no_harm(kind, codec):
    def name(track):
        track.container.metadata["title"] = track.metadata["handler_name"] = "Cafe noir"

    content = video(GREYS, kind, codec, prepare=name)
    assert content.count(b"Cafe noir") == 2
    content = content.replace(b"Cafe noir", "Café noir".encode("cp1252"))
    assert len(frames_of(content)) == len(GREYS)
    assert len(frames_of(playable(content)[0])) >= len(GREYS)


def test_a_file_of_sound_alone_says_so():
    file = io.BytesIO()
    with av.open(io.BytesIO(video(GREYS, sound=True))) as source, av.open(file, "w", "mp4") as song:
        track = song.add_stream_from_template(source.streams.audio[0])
        for packet in source.demux(audio=0):
            if packet.size:
                packet.stream = track
                song.mux(packet)
    with pytest.raises(InputError, match="no video"):
        decode(file.getvalue())


@pytest.mark.parametrize(
    "playlist", ["ffconcat version 1.0\nfile {}\n", "#EXTM3U\n#EXTINF:1,\n{}\n#EXT-X-ENDLIST\n"]
)
@pytest.mark.parametrize("disguise", [b"", b"\0\0\0\x0cftypisom"])
def test_a_playlist_opens_no_other_file(tmp_path, monkeypatch, playlist, disguise):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.mp4").write_bytes(video([card()]))
    (tmp_path / "list.mp4").write_bytes(disguise + playlist.format("other.mp4").encode())
    with pytest.raises(InputError):
        decode("list.mp4")


SMALL = [video(GREYS[:8], kind, codec) for kind, codec, _ in KINDS]


@given(st.sampled_from(SMALL), st.floats(0, 1), st.binary(max_size=8), st.booleans())
def test_a_damaged_video_gives_frames_or_our_own_error(content, share, junk, is_cut):
    at = max(12, round(share * len(content)))
    try:
        frames = frames_of(content[:at] + junk + (b"" if is_cut else content[at + len(junk) :]))
    except InputError:
        return
    assert all(frame.start <= frame.end and frame.pixels().shape[2] == 3 for frame in frames)


def test_a_still_picture_does_not_load_the_video_decoder():
    code = (
        "import sys, numpy, memeapp.analyzer, memeapp.batch.inputs, memeapp.media.decoding as d;"
        "d.decode(numpy.zeros((9, 9, 3), 'u1')); sys.exit('av' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_a_video_that_browsers_play_is_handed_over_as_it_is():
    content = video(GREYS, sound=True)
    assert playable(content) == (content, "video/mp4")


def test_any_other_video_is_copied_upright_with_its_sound():
    stored = [card().rotate(-90, expand=True)] * 25
    copy, media_type = playable(
        video(stored, "mov", "mpeg4", sound=True, prepare=lambda t: t.set_display_rotation(90))
    )
    assert media_type == video_type(copy) == "video/webm"
    assert differ(decode(copy)[0].pixels, card()) < 3
    with av.open(io.BytesIO(copy)) as container:
        samples = sum(frame.samples for frame in container.decode(audio=0))
    assert samples == pytest.approx(48_000, rel=0.1)


def test_an_animation_is_played_with_its_own_times():
    rest = {"append_images": [card("TWO"), card("THREE")], "duration": [20, 500, 2000]}
    frames = frames_of(playable(encoded(card(), "GIF", save_all=True, **rest))[0])
    assert [frame.start for frame in frames] == pytest.approx([0, 0.02, 0.52, 2.52], abs=0.002)
