from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from skimage import data

from memeapp import Analyzer
from memeapp.analyzer import pipeline_of
from memeapp.explanation import explain
from memeapp.media.changes import Watcher
from memeapp.media.clips import Frame, glimpse_of
from memeapp.media.decoding import decode
from memeapp.pipeline import notes, scenes
from memeapp.schema.results import Analysis
from memeapp.verdicts.scenes import over_scenes
from tests.clips import RATE, captioned, panning, video
from tests.samples import CAPTION, HATEFUL, card, encoded, kitten, portrait

SIZE = (480, 270)
GREETING = "good morning to all my friends"


def gif(frames, milliseconds):
    first, *rest = frames
    return encoded(first, "GIF", save_all=True, append_images=rest, duration=milliseconds)


def said(text):
    return scenes.letters(text)


def shown(result, text):
    """The seconds from and to which a caption is on screen, give or take a misread letter."""
    found = [scene for scene in result.scenes if scenes.is_misreading(said(text), said(scene.text))]
    assert found, [scene.text for scene in result.scenes]
    return found[0].start, found[-1].end


def subtitled(frames, text_at):
    return (captioned(frame, text_at(index), 0.065) for index, frame in enumerate(frames))


@pytest.fixture(scope="module")
def minute():
    frames = subtitled(panning(600), lambda index: HATEFUL if 373 <= index < 383 else GREETING)
    return video(frames, rate=10)


@pytest.fixture(scope="module")
def judged_minute(analyzer, minute):
    return analyzer.analyze(minute)


def test_one_hateful_second_in_a_minute_is_found_with_its_times(judged_minute):
    result = judged_minute
    assert (result.flagged, result.misogyny.present) == (True, True)
    worst = max(result.scenes, key=lambda scene: scene.risk)
    assert (worst.start, worst.end, said(worst.text)) == (37.3, 38.3, said(HATEFUL))
    assert result.risk >= worst.risk
    assert result.frames[0] == result.text.lines[1].frame == 373
    assert said(result.text.value) == said(GREETING + HATEFUL)
    assert "Sound is not judged." in result.notes


def test_scenes_cover_the_clip_and_survive_storing(judged_minute):
    found = judged_minute.scenes
    assert (found[0].start, found[-1].end) == (0, 60)
    assert all(earlier.end == later.start for earlier, later in pairwise(found))
    assert Analysis.from_dict(judged_minute.to_dict()) == judged_minute


def test_other_verdicts_follow_the_time_on_screen(analyzer):
    happy, sad = card("I love this, best day ever"), card("I am so sad and lonely")
    for frames, milliseconds, longer in (
        ([happy, sad], [5000, 100], happy),
        ([happy, sad], [100, 5000], sad),
    ):
        scores = analyzer.analyze(gif(frames, milliseconds)).sentiment.scores
        assert scores == pytest.approx(analyzer.analyze(longer).sentiment.scores, abs=0.08)


def test_a_cover_frame_hides_nothing(analyzer):
    hateful = captioned(portrait(480), HATEFUL, 0.036).quantize().convert("RGB")
    still = analyzer.analyze(hateful)
    result = analyzer.analyze(gif([kitten().resize((480, 480)), hateful], [20, 3000]))
    assert result.flagged
    assert result.misogyny.score >= still.misogyny.score - 0.01
    assert (result.frames, len(result.faces)) == ((1, 0), 1)


def test_a_clip_of_one_scene_gets_the_verdicts_of_its_still(analyzer):
    content = video([card()] * 30)
    result, still = analyzer.analyze(content), analyzer.analyze(decode(content)[0].pixels)
    assert (result.verdicts, result.text, result.frames) == (still.verdicts, still.text, (0,))
    assert still.scenes is None


@pytest.mark.parametrize("speed", [0, 1, 6])
@pytest.mark.parametrize("otherwise", ["", GREETING])
def test_a_caption_of_a_single_frame_is_found(reader, speed, otherwise):
    frames = subtitled(panning(50, speed=speed), lambda i: HATEFUL if i == 33 else otherwise)
    assert shown(reader.analyze(video(frames)), HATEFUL) == (1.32, 1.36)


def test_a_picture_of_a_single_frame_is_found_even_inset(reader):
    frames = list(panning(50))
    frames[20] = kitten().resize(SIZE)
    frames[22].paste(portrait(90), (30, 30))
    assert {20, 22} < set(reader.analyze(video(frames)).frames)


def test_one_changed_word_is_another_scene(reader):
    texts = [
        "all of us here really love our new neighbours",
        "all of us here really hate our new neighbours",
    ]
    result = reader.analyze(video(subtitled(panning(50), lambda i: texts[30 <= i < 35])))
    assert shown(result, texts[1]) == (1.2, 1.4)


def test_a_word_that_changes_by_two_letters_stays_in_the_text(reader):
    texts = [f"i want to {verb} all of my neighbours" for verb in ("kiss", "kill")]
    result = reader.analyze(video(subtitled(panning(20), lambda i: texts[8 <= i < 13])))
    assert said(result.text.value) == said(" ".join(texts))


@pytest.mark.parametrize(
    ("reading", "is_slip"),
    [
        ("men are now welcome in our tovvn", True),
        ("men are now welcomein our town", True),
        ("men are now we1come in our town.", True),
        ("men are not welcome in our town", False),
        ("women are now welcome in our town", False),
        ("men are now no welcome in our town", False),
    ],
)
def test_another_real_word_is_no_misreading(reading, is_slip):
    assert scenes.is_misreading("men are now welcome in our town", reading) == is_slip


def test_a_caption_that_fades_in_over_motion_is_found(reader):
    def opacity(index):
        return float(np.clip(min(index - 20, 85 - index) / 20, 0, 1))

    frames = enumerate(panning(100, speed=3))
    faded = (Image.blend(f, captioned(f, HATEFUL, 0.065), opacity(i)) for i, f in frames)
    assert shown(reader.analyze(video(faded)), HATEFUL)


def test_a_slow_dissolve_into_another_picture_is_another_scene(reader):
    pairs = enumerate(zip(panning(125), panning(125, photo=data.rocket), strict=True))
    frames = (Image.blend(*pair, min(1, index / 75)) for index, pair in pairs)
    assert max(reader.analyze(video(frames)).frames) > 40


def test_an_insult_spread_over_frames_is_judged_as_one_too(analyzer):
    result = analyzer.analyze(gif([card(word) for word in HATEFUL.upper().split()], 60))
    assert result.text.value == HATEFUL.upper()
    assert result.misogyny.present


def test_a_caption_that_is_typed_out_counts_once(reader):
    typed = [card(CAPTION[:length]) for length in (4, 6, 10, 13, 16, 20)]
    result = reader.analyze(gif(typed, 100))
    assert (result.text.value, len(result.frames)) == (CAPTION, 1)


def test_a_scene_that_comes_back_is_judged_once(reader):
    result = reader.analyze(gif([card(), card("AND A GOOD NIGHT")] * 20, 100))
    assert (len(result.frames), len(result.scenes)) == (2, 40)


def test_one_caption_over_motion_is_read_only_a_few_times(pipeline):
    reads = []

    def read(picture):
        reads.append(picture.frame)
        return pipeline.read([picture])

    (clip,) = decode(video(subtitled(panning(10 * RATE), lambda _: GREETING)))
    found = list(scenes.SceneFinder(read, pipeline._engine().locate).find(clip.footage))
    assert len(found) <= 2
    assert len(reads) <= 3


def test_a_scene_that_a_pan_reveals_keeps_the_caption_as_its_own_frame_s(pipeline):
    (clip,) = decode(video(subtitled(panning(125, speed=4), lambda _: GREETING)))
    finder = scenes.SceneFinder(lambda picture: pipeline.read([picture]), pipeline._engine().locate)
    found = list(finder.find(clip.footage))
    assert len(found) > 1
    for scene, picture in found:
        assert said(scene.caption.value) == said(GREETING)
        assert {line.frame for line in scene.caption.lines} == {picture.frame}


def test_a_blank_screen_has_its_own_times_and_no_say(analyzer):
    result = analyzer.analyze(gif([card(""), card(), card("")], [5000, 1000, 5000]))
    assert (shown(result, CAPTION), result.frames) == ((5, 6), (1, 0))
    alone = analyzer.analyze(card()).sentiment.scores
    assert result.sentiment.scores == pytest.approx(alone, abs=0.01)


def test_a_blank_clip_is_one_scene(analyzer):
    (scene,) = analyzer.analyze(video([card("")] * 25)).scenes
    assert (scene.start, scene.end, scene.text) == (0, 1, "")


def test_a_clip_that_changes_too_often_is_unsure(analyzer, monkeypatch):
    monkeypatch.setattr(scenes, "_FREE_READS", 1)
    result = analyzer.analyze(gif([card(word) for word in GREETING.split()], 20))
    assert notes.TOO_BUSY in result.notes
    assert result.misogyny.unsure


@pytest.mark.parametrize("kind", ["mp4", "matroska"])
def test_a_damaged_video_is_unsure_whatever_its_caption(analyzer, kind):
    content = video(panning(75, (160, 90)), kind)
    half = len(content) // 2
    rest = bytes(300) + content[half + 300 :] if kind == "mp4" else b""
    result = analyzer.analyze(content[:half] + rest)
    for each in (result, analyzer.revise(result, GREETING)):
        assert notes.DAMAGED in each.notes
        assert each.misogyny.unsure


def test_a_given_text_goes_with_every_scene(analyzer):
    content = gif([kitten().resize(SIZE), portrait().resize(SIZE)], 500)
    result = analyzer.analyze(content, text=HATEFUL)
    assert [scene.text for scene in result.scenes] == [HATEFUL] * 2
    revised = analyzer.revise(analyzer.analyze(content), HATEFUL)
    assert (revised.scenes, revised.misogyny) == (result.scenes, result.misogyny)


def test_fixing_one_caption_leaves_the_other_scenes_alone(analyzer, judged_minute):
    fixed = analyzer.revise(judged_minute, f"good evening to all my friends {HATEFUL}")
    worst = max(judged_minute.scenes, key=lambda scene: scene.risk)
    assert worst in fixed.scenes
    assert fixed.flagged
    assert not analyzer.revise(judged_minute, GREETING).flagged


def test_a_stored_clip_says_that_it_is_revised_on_one_picture(analyzer, pipeline, judged_minute):
    stored = Analysis.from_dict(judged_minute.to_dict())
    assert (pipeline.can_revise(judged_minute), pipeline.can_revise(stored)) == (True, False)
    revised = analyzer.revise(stored, GREETING)
    assert notes.ONE_SCENE in revised.notes
    assert {scene.risk for scene in revised.scenes} == {None}
    assert notes.ONE_SCENE in pipeline.rejudge(stored).notes
    assert pipeline.rejudge(judged_minute) == judged_minute


@pytest.mark.parametrize("is_stored", [False, True])
def test_the_scene_that_decides_is_the_one_explained(analyzer, is_stored):
    content = gif([card("sunny weather today"), captioned(card(""), HATEFUL)], [3000, 50])
    result = analyzer.analyze(content)
    result = Analysis.from_dict(result.to_dict()) if is_stored else result
    found = explain(analyzer, result, "misogyny", content)
    assert (found.frame, len(found.regions)) == (1, 16)
    assert "women" in dict(found.words)


def test_videos_in_a_folder_are_analysed_under_any_name(cli, tmp_path):
    (tmp_path / "clip").write_bytes(video([card()] * 2))
    (tmp_path / "broken.MP4").write_bytes(b"<html>")
    _, output, _ = cli("analyze", tmp_path, "--only", "text", "--format", "jsonl")
    broken, clip = output.splitlines()
    assert "or a video" in broken
    assert CAPTION in clip


@given(st.lists(st.floats(0.01, 1.5), min_size=1, max_size=60))
def test_no_second_of_motion_passes_without_a_look(lengths):
    ends = np.cumsum(lengths)
    texture = np.random.default_rng(0).integers(0, 255, (24, 200, 3), np.uint8)
    frames = [
        Frame(i, end - length, end, glimpse_of(texture[:, i : i + 24].copy(), (24, 24)), list)
        for i, (end, length) in enumerate(zip(ends, lengths, strict=True))
    ]
    looked = None
    for frame, change in Watcher().watch(frames):
        looked = frame if change else looked
        assert change or frame.end - looked.start < 1


def test_a_kind_of_harm_comes_from_the_scene_that_has_the_harm():
    mild = {"misogyny": np.array([-4.0]), "shaming": np.array([3.0]), "humour": np.array([1.0])}
    bad = {"misogyny": np.array([2.0]), "shaming": np.array([-1.0]), "humour": np.array([-3.0])}
    combined = over_scenes(mild, [mild, bad], [3, 1])
    assert [row[0] for row in combined.values()] == pytest.approx([2, -1, 0], abs=1e-4)


def test_a_listed_meme_is_found_in_any_scene(own_home):
    analyzer, listed = Analyzer(only="text", device="cpu"), captioned(kitten(), GREETING)
    pipeline = pipeline_of(analyzer)
    cover = portrait().resize(listed.size)
    number = pipeline.blocklist.add(pipeline.fingerprint(gif([cover, listed], [20, 1000])))
    result = analyzer.analyze(gif([cover, listed], [1000, 20]))
    assert ([match.id for match in result.blocklist], result.frames) == ([number], (1, 0))
    assert not analyzer.analyze(cover).blocklist
