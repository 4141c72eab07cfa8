import base64
import html
import os
import re
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import httpx
import openai
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openai.types import ModerationCreateResponse

from memeapp.server.moderations import CATEGORIES
from memeapp.ui.workload import MAX_REQUESTS
from tests.samples import EXAMPLES, HATEFUL, card, encoded
from tests.ui.serving import until

CAT = (EXAMPLES / "cat.jpg").read_bytes()


@pytest.fixture(scope="module")
def http(url):
    with httpx.Client(base_url=url, timeout=120) as client:
        yield client


@pytest.fixture(scope="module")
def moderate(url):
    client = openai.OpenAI(base_url=f"{url}v1", api_key="unused", max_retries=0)
    return lambda given: client.moderations.create(model="omni-moderation-latest", input=given)


def picture(content):
    url = f"data:image/png;base64,{base64.b64encode(content).decode()}"
    return {"type": "image_url", "image_url": {"url": url}}


@pytest.mark.parametrize("fields", [{}, {"text": "Good morning"}, {"post": HATEFUL}])
def test_the_answer_is_the_library_s_result(http, analyzer, fields):
    answer = http.post("v1/analyze", files={"file": ("café.jpg", CAT)}, data=fields)
    assert answer.json() == analyzer.analyze(CAT, **fields).to_dict() | {"source": "café.jpg"}


def test_eight_clients_each_get_their_own_answer(http):
    def ask(text):
        return http.post("v1/analyze", files={"file": encoded(card(text))}).json()["text"]["value"]

    texts = [f"CLIENT NUMBER {index}" for index in range(8)]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(ask, texts)) == texts


@pytest.mark.parametrize(
    ("request_", "status", "cause"),
    [
        ({"files": {"file": b"<html>"}}, 422, "not a picture"),
        ({"files": {"file": b""}}, 422, "empty"),
        ({"files": {"image": CAT}}, 400, 'no field "image"'),
        ({"files": [("file", CAT), ("file", CAT)]}, 400, "more than once"),
        ({"files": {"text": CAT}}, 400, 'as "file"'),
        ({"data": {"file": "cat.jpg"}}, 400, "file=@"),
        ({"data": {"text": ""}}, 400, "Give a file"),
        ({"data": {"text": "word " * 5000}}, 422, "over the limit"),
        ({"json": {"text": "hello"}}, 415, "multipart"),
        ({"content": b"x", "headers": {"content-type": "multipart/form-data"}}, 400, "boundary"),
        (
            {"content": b"x", "headers": {"content-type": "multipart/form-data; boundary=b"}},
            400,
            "multipart",
        ),
    ],
)
def test_bad_input_is_named(http, request_, status, cause):
    answer = http.post("v1/analyze", **request_)
    assert (answer.status_code, cause in answer.json()["error"]["message"]) == (status, True)


def begun(url, length):
    """A request that has sent its headers, and none of its body."""
    connection = socket.create_connection(("127.0.0.1", httpx.URL(url).port), 60)
    head = "POST /v1/analyze HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Length: %d\r\nContent-Type: %s"
    connection.sendall(f"{head % (length, 'multipart/form-data; boundary=b')}\r\n\r\n".encode())
    return connection


def test_a_file_past_the_limit_is_refused_before_it_is_sent(url):
    with begun(url, 500_000_000) as connection:
        assert b" 413 " in connection.recv(100)


def test_a_body_of_unstated_length_has_the_same_limit(http):
    chunks = (b" " * 1_000_000 for _ in range(31))
    assert http.post("v1/moderations", content=chunks).status_code == 413


def test_overload_gives_429_and_passes(http, url):
    def ask():
        return http.post("v1/analyze", data={"text": ""})

    with ExitStack() as waiting:

        def is_busy():
            waiting.enter_context(begun(url, 10))
            return ask().status_code == 429

        for _ in range(MAX_REQUESTS - 1):
            waiting.enter_context(begun(url, 10))
        until(is_busy)
        assert ask().headers["retry-after"] == "1"
        assert http.get("health").json()["status"] == "ok"
    until(lambda: ask().status_code == 400)


def test_each_string_gets_a_result_in_openai_s_form(moderate, analyzer):
    answer = moderate([HATEFUL, "Good morning", ""])
    ModerationCreateResponse.model_validate(answer.to_dict())
    hateful, kind, empty = answer.results
    assert [(r.flagged, r.categories.hate) for r in answer.results] == [
        (True, True),
        (False, False),
        (False, False),
    ]
    assert hateful.memeapp["risk"] == analyzer.analyze(text=HATEFUL).risk
    assert hateful.category_scores.hate > kind.category_scores.hate > empty.category_scores.hate
    assert hateful.category_applied_input_types.hate == ["text"]
    assert hateful.category_applied_input_types.sexual_minors == []
    assert hateful.categories.to_dict().keys() == CATEGORIES.keys()


def test_a_message_s_worst_picture_and_its_text_both_count(moderate):
    hateful, harmless = encoded(card(HATEFUL.replace(" and", "\nand"))), encoded(card())
    messages = [
        [picture(harmless)],
        [picture(harmless), picture(hateful)],
        [picture(harmless), {"type": "text", "text": HATEFUL}],
    ]
    flags = [[result.flagged for result in moderate(each).results] for each in messages]
    assert flags == [[False], [True], [True]]


def test_no_url_is_fetched(moderate):
    with socket.create_server(("127.0.0.1", 0)) as host:
        host.setblocking(False)
        address = f"http://127.0.0.1:{host.getsockname()[1]}/cat.jpg"
        with pytest.raises(openai.BadRequestError, match="fetches no URL"):
            moderate([{"type": "image_url", "image_url": {"url": address}}])
        with pytest.raises(BlockingIOError):
            host.accept()


_WORDS = st.sampled_from(
    ["type", "text", "image_url", "url", "data:;base64,A", "data:;base64,AAAA"]
)
_JSON = st.recursive(
    st.none() | st.integers() | _WORDS | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(_WORDS, inner, max_size=3),
    max_leaves=6,
)


@given(_JSON)
def test_any_input_is_answered_or_refused_with_a_cause(http, value):
    answer = http.post("v1/moderations", json={"input": value})
    assert answer.status_code in (200, 400, 422)
    assert answer.json().get("results") or answer.json()["error"]["message"]


def test_the_description_has_every_key_of_a_result(http, analyzer):
    described = http.get("openapi.json").json()
    assert described["paths"].keys() == {"/v1/analyze", "/v1/moderations", "/health"}
    keys = described["components"]["schemas"]["Analysis"]["properties"].keys()
    assert keys == analyzer.analyze(text="Good morning").to_dict().keys()


def run_recipes(url, folder, **environment):
    """What each recipe of the app's own page prints."""
    page = httpx.get(f"{url}docs").text
    assert not re.search(r"(?:src|href)=\"(?:https?:)?//", page)
    shutil.copy(EXAMPLES / "cat.jpg", folder)
    programs = {"sh": "sh", "python": sys.executable}
    return [
        subprocess.check_output(
            [programs[language], "-c", html.unescape(re.sub("<.*?>", "", code))],
            cwd=folder,
            env=os.environ | environment,
            text=True,
        )
        for language, code in re.findall(r'<pre data-language="(\w+)">(.*?)</pre>', page, re.S)
    ]


def test_the_page_s_recipes_work(url, tmp_path):
    plain, posted, moderated, health = run_recipes(url, tmp_path)
    assert '"flagged": false' in plain and '"post": "my boss' in posted
    assert (moderated, '"ok"' in health) == ("False\n", True)
