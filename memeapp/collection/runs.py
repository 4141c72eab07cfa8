"""Works through each collection's waiting jobs, whether or not a page is open."""

import atexit
import logging
import threading

from memeapp.collection.adding import Adding, Cancelled, Progress
from memeapp.collection.collection import Collection
from memeapp.collection.database import Database
from memeapp.collection.shelf import Job, Shelf
from memeapp.pipeline.pipeline import Pipeline
from memeapp.schema.errors import MemeappError

_AT_ONCE = 20  # collections; the others wait


class Runs:
    def __init__(self, shelf: Shelf, pipeline: Pipeline) -> None:
        self._shelf, self._pipeline, self._lock = shelf, pipeline, threading.Lock()
        # All runs take turns at these, one meme at a time. Single memes need none.
        self._turns = threading.Semaphore(pipeline.workers)
        self._places = threading.Semaphore(_AT_ONCE)
        self._running: dict[str, tuple[threading.Thread, Progress]] = {}
        self._problems: dict[str, str] = {}
        atexit.register(self._halt)

    def progress(self, id_: str) -> Progress | None:
        """None unless it is running."""
        return self._running.get(id_, (None, None))[1]

    def problem(self, id_: str) -> str | None:
        """Why its last run stopped, with jobs still waiting."""
        return self._problems.get(id_)

    def resume_all(self) -> None:
        """Those that were running when the app last stopped."""
        for job in self._shelf.jobs():
            self.start(job.collection)

    def start(self, id_: str) -> None:
        with self._lock:
            self._problems.pop(id_, None)
            if id_ not in self._running:
                progress = Progress()
                thread = threading.Thread(target=self._work, args=(id_, progress), daemon=True)
                self._running[id_] = thread, progress
                thread.start()

    def resume(self, id_: str) -> None:
        self._shelf.move_jobs(id_, "cancelled", "waiting")
        self.start(id_)

    def cancel(self, id_: str) -> None:
        """Returns when the run has stopped, and its results are saved."""
        with self._lock:
            self._shelf.move_jobs(id_, "waiting", "cancelled")
            self._problems.pop(id_, None)
            running = self._running.get(id_)
        if running:
            running[1].stop.set()
            running[0].join()
            if any(job.state == "waiting" for job in self._shelf.jobs(id_)):  # added meanwhile
                self.start(id_)

    def _work(self, id_: str, progress: Progress) -> None:
        try:
            while not self._places.acquire(timeout=0.5):
                progress.advance(0)
            try:
                while job := self._next(id_):
                    self._carry_out(job, progress)
                return
            finally:
                self._places.release()
        except Cancelled:
            pass
        except (MemeappError, OSError) as error:
            self._problems[id_] = str(error)
        except Exception:
            if threading.main_thread().is_alive():  # else the threads' pool has shut down
                logging.getLogger(__name__).exception("A run failed")
            self._problems[id_] = "The run met a fault in memeapp. The app's log has the details."
        with self._lock:
            self._running.pop(id_, None)

    def _next(self, id_: str) -> Job | None:
        """Under the lock, so that a job that comes just now either is seen or starts a new run."""
        with self._lock:
            job = next((job for job in self._shelf.jobs(id_) if job.state == "waiting"), None)
            if job is None:
                del self._running[id_]
        return job

    def _carry_out(self, job: Job, progress: Progress) -> None:
        if (shelved := self._shelf.get(job.collection)) is None:
            raise Cancelled
        with Collection(Database(shelved.path)) as collection:
            options = dict(job.options)
            dates = options.pop("dates", None)
            adding = Adding(collection, self._pipeline.using(**options), progress, job.trusted)
            remarks = adding.run(self._shelf.inputs(job.collection, job.id), self._turns, dates)
        self._shelf.finish(job, remarks)

    def _halt(self) -> None:
        """Their jobs stay waiting, for the next start."""
        for thread, progress in list(self._running.values()):
            progress.stop.set()
            thread.join(10)
