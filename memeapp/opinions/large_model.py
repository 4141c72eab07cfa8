"""Asks a large model about a meme. Whatever goes wrong becomes a note."""

import asyncio
import hashlib
import json
import os
import threading
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

from memeapp.opinions.kept import KeptAnswers
from memeapp.opinions.policy import read_policy
from memeapp.opinions.question import Case, NoAnswer, instructions, message, read_answer
from memeapp.opinions.server import Server, ServerFault
from memeapp.pipeline.pipeline import Pipeline
from memeapp.schema.errors import MemeappError, UsageError
from memeapp.schema.results import Analysis, SecondOpinion
from memeapp.schema.tasks import needs_review
from memeapp.verdicts.second_opinion import unanswered, with_opinion

AT_ONCE = 4
PATIENCE = 180  # seconds for one answer, which may include loading the model


@dataclass(frozen=True)
class Reply:
    """An opinion, or why there is none."""

    model: str
    opinion: SecondOpinion | None = None
    problem: Exception | None = None
    was_kept: bool = False

    def given_to(self, result: Analysis) -> Analysis:
        if self.opinion:
            return with_opinion(result, self.opinion)
        return unanswered(result, self.model, str(self.problem))


@dataclass(frozen=True)
class LargeModel:
    server: Server
    policy: str | None
    kept: KeptAnswers
    pipeline: Pipeline | None = field(default=None, compare=False)  # to read a caption with

    @classmethod
    def given(
        cls,
        home: Path,
        second_opinion: str | None,
        second_opinion_url: str | None,
        policy: str | os.PathLike[str] | None,
        pipeline: Pipeline | None = None,
    ) -> "LargeModel | None":
        """None unless a model is named."""
        model, url = second_opinion, second_opinion_url
        if model is None:
            if url is not None or policy is not None:
                raise UsageError(
                    "A policy or an address is for a second opinion. Name its model too."
                )
            return None
        rules = None if policy is None else read_policy(policy)
        kept = KeptAnswers(home / "second-opinions.db")
        return cls(Server.given(model, url), rules, kept, pipeline)

    @property
    def name(self) -> str:
        return self.server.model

    @property
    def policy_digest(self) -> str | None:
        return self.policy and hashlib.sha256(self.policy.encode()).hexdigest()[:12]

    def ask(self, case: Case) -> Analysis:
        """The case's result, with an opinion or a note."""
        reply = self.start(case)
        try:
            return reply.result().given_to(case.result)
        finally:
            reply.cancel()

    def start(self, case: Case) -> Future[Reply]:
        """Reads the picture on this thread. Cancelling the future hangs up on the server."""
        try:
            content = message(self._captioned(case))
        except MemeappError as problem:
            failed = Future[Reply]()
            failed.set_result(Reply(self.name, problem=problem))
            return failed
        messages = [
            {"role": "system", "content": instructions(self.policy)},
            {"role": "user", "content": content},
        ]
        line = _line(os.getpid(), self.server.url)
        work = self._reply(line, messages, case.picture is not None)
        return asyncio.run_coroutine_threadsafe(work, line.loop)

    def _captioned(self, case: Case) -> Case:
        """A result has no caption if `only` left the text out, so the picture is read again."""
        if case.result.text or case.caption is not None:
            return case
        if case.picture is None or self.pipeline is None:
            raise NoAnswer('its result has no text. Add "text" to the parts that you ask for.')
        picture = case.picture()
        read = self.pipeline.reader.analyze_inline(picture).text
        return replace(case, picture=lambda: picture, caption=read.value if read else None)

    async def _reply(self, line: "_Line", messages: list[Any], has_picture: bool) -> Reply:
        question = hashlib.sha256(json.dumps([self.name, messages]).encode()).digest()
        try:
            async with line.twins.setdefault(question, asyncio.Lock()):
                answer = kept = self.kept.get(question)
                if answer is None:
                    async with line.places, asyncio.timeout(PATIENCE):
                        answer = read_answer(await self.server.complete(messages), has_picture)
                    self.kept.put(question, answer)
        except TimeoutError:
            return Reply(self.name, problem=ServerFault(f"it did not answer in {PATIENCE} s."))
        except NoAnswer as problem:
            return Reply(self.name, problem=problem.with_traceback(None))
        if not self.policy and needs_review(answer["labels"]):  # only a policy can allow a harm
            answer = answer | {"flagged": True}
        opinion = SecondOpinion(self.name, **answer, policy=self.policy_digest)
        return Reply(self.name, opinion, was_kept=kept is not None)


@dataclass(frozen=True)
class _Line:
    """All of a program's questions to one server. A twin waits for the first one's answer."""

    loop: asyncio.AbstractEventLoop = field(default_factory=asyncio.new_event_loop)
    places: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(AT_ONCE))
    twins: WeakValueDictionary[bytes, asyncio.Lock] = field(default_factory=WeakValueDictionary)


@cache
def _line(process: int, url: str) -> _Line:
    """A forked process needs its own, as it has none of the threads."""
    line = _Line()
    threading.Thread(target=line.loop.run_forever, name="memeapp-opinions", daemon=True).start()
    return line
