from memeapp.runtime.devices import CPU
from memeapp.stages import Stages
from memeapp.store.store import Store, recipe


def test_loading_ahead_takes_what_is_here_and_downloads_nothing(tmp_path, monkeypatch):
    loaded, encoder = [], recipe("language").manifest.id
    Store().get(*encoder)
    monkeypatch.setattr(Stages, "language", lambda _, wanted: loaded.append(wanted))
    Stages(Store(tmp_path), CPU).load_language_if_pulled(encoder)
    assert not loaded
    Stages(Store(), CPU).load_language_if_pulled(encoder)
    assert loaded == [encoder]
