"""A collection's rounds of second opinions, which go on beside its runs and its review."""

import logging
import threading
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from fastapi import HTTPException, Request
from pydantic import BaseModel

from memeapp import pages
from memeapp.collection.adding import Cancelled
from memeapp.collection.database import Database
from memeapp.collection.opinions import ask_about
from memeapp.opinions.choosing import Budget
from memeapp.opinions.rounds import Round
from memeapp.schema.errors import MemeappError
from memeapp.schema.options import SHARE
from memeapp.ui.desk.access import Desk, Key, reviewer_of
from memeapp.ui.desk.routing import body_route

_AT_ONCE = 8  # rounds, as they share one server


class Asking(BaseModel):
    """The model, its address and the policy are the owner's, and no request can name them."""

    percent: float
    minutes: float | None = None


@dataclass
class _Running:
    round: Round
    stop: threading.Event = field(default_factory=threading.Event)
    ended: threading.Event = field(default_factory=threading.Event)
    problem: str | None = None


def add_opinion_routes(desk: Desk) -> None:
    large, lock, latest = desk.site.large, threading.Lock(), dict[str, _Running]()
    if large is None:
        return

    def work(id_: str, path: Path, running: _Running) -> None:
        def watch(_: Round) -> None:
            if running.stop.is_set() or not path.exists() or desk.shelf.get(id_) is None:
                raise Cancelled

        running.round.watch = watch
        try:
            with closing(Database(path)) as database:
                ask_about(database, running.round)
        except Cancelled:
            pass
        except MemeappError as error:
            running.problem = str(error)
        except Exception:
            logging.getLogger(__name__).exception("A round of second opinions failed")
            running.problem = "It met a fault in memeapp. The app's log has the details."
        finally:
            running.ended.set()

    @desk.site.routes.get("/desk/{id_}/opinions")
    def state(request: Request, id_: Key) -> dict[str, object]:
        desk.reach(reviewer_of(request), id_)
        last = latest.get(id_)
        is_running = bool(last and not last.ended.is_set())
        return {
            "form": pages.render("opinions", "form", large, SHARE),
            "progress": pages.render("opinions", "progress", last, is_running),
            "running": is_running,
        }

    @body_route(desk, "/desk/{id}/opinions", Asking)
    def start(request: Request, id_: str, asking: Asking) -> None:
        shelved = desk.reach(reviewer_of(request), id_)
        seconds = None if asking.minutes is None else 60 * asking.minutes
        round_ = Round(large, Budget(asking.percent / 100, seconds))
        with lock:
            busy = [key for key, each in latest.items() if not each.ended.is_set()]
            if id_ in busy:
                return
            if len(busy) >= _AT_ONCE:
                raise HTTPException(429, "The large model is busy with other collections.")
            latest[id_] = running = _Running(round_)
        threading.Thread(target=work, args=(id_, shelved.path, running), daemon=True).start()

    @desk.site.routes.post("/desk/{id_}/opinions/stop")
    def stop(request: Request, id_: Key) -> None:
        desk.reach(reviewer_of(request), id_)
        if running := latest.get(id_):
            running.stop.set()
            running.ended.wait(5)
