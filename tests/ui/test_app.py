import httpx
from gradio_client import Client, handle_file
from playwright.sync_api import expect

from tests.samples import EXAMPLES, HATEFUL
from tests.ui.serving import main_job, tab, visit


def test_the_main_job(page, url):
    assert url.startswith("http://127.0.0.1:")
    main_job(page, url)


def test_the_endpoint_returns_the_library_s_result(url, analyzer):
    client, path = Client(url, verbose=False), EXAMPLES / "cat.jpg"
    assert client.predict(handle_file(path), api_name="/analyze") == analyzer.analyze(
        path
    ).to_dict() | {"source": "cat.jpg"}
    assert client.predict(text=HATEFUL, api_name="/analyze")["misogyny"]["present"]


def test_an_example_is_redrawn_and_rejudged(page, url, analyzer):
    visit(page, url)
    page.get_by_label("Example: astronaut").click()
    tab(page, "Face keypoints")
    expect(page.locator("#m-drawn path")).to_have_count(90)
    page.get_by_label("Draw as").select_option("coordinates")
    expect(page.locator("#m-drawn path")).to_have_count(0)
    page.locator("#method-faces select").select_option("keypoints")
    expect(page.locator("#method-faces")).to_contain_text("A face's sentiment from its keypoints")
    (face,) = analyzer.using(method="keypoints").analyze(EXAMPLES / "astronaut.jpg").faces
    shown = page.locator("#faces .m-value").all_text_contents()
    assert shown[3:] == [f"{score:.0%}" for score in face.sentiment.scores.values()]


def test_a_local_app_answers_to_no_other_name(url):
    assert httpx.get(url, headers={"Host": "memes.example"}).status_code == 403
