"""What all of a memory's sessions share, and the address of one session within it."""

import os
import threading
import weakref
from collections.abc import Callable, Hashable
from functools import cache
from typing import Any, NamedTuple

from .models import Rerank, completion_function, rerank_function
from .recall.embedder import Embedder
from .settings import Settings
from .state.audience import Lens
from .state.cache import Cache
from .store.opening import Target, open_database
from .usage import Usage
from .worker import Worker


class Address(NamedTuple):
    owner: str
    session: str
    lens: Lens

    @property
    def key(self) -> tuple[str, str, str]:
        return self.owner, self.session, self.lens.key


class Runtime:
    def __init__(
        self, target: Target, settings: Settings, llm: Any, embeddings: Any, on_usage: Callable[[Usage], object] | None
    ) -> None:
        self.settings = settings
        self.complete = None if llm is None else completion_function(llm)
        self.embedder = None if embeddings is None else Embedder(embeddings)
        self.embedder_id: int | None = None
        reranker = settings.recall.reranker
        self.rerank: Rerank | None = None if reranker is None else rerank_function(reranker)
        self.on_usage = on_usage
        self.database = open_database(target, settings.storage)
        self._start()
        _watch_forks()
        _open.add(self)

    def _start(self) -> None:
        """All that threads share. A forked child has none of its parent's threads, so it starts these afresh."""
        self.cache = Cache(self.database, self.settings)
        self.worker = Worker()
        self.summaries_due: dict[Hashable, Address] = {}
        """Views whose next summary is unwritten, or not yet in force."""
        self.leases: dict[object, dict[str, object]] = {}
        self.vectors_due: set[str] = set()
        self.next_sweep = 0.0
        self.has_sweeper = False
        self.closing = threading.Event()

    def later(self, key: Hashable, job: Callable[[], None]) -> None:
        """Call with no lock held: without a background worker the job runs here and now."""
        if self.settings.background:
            self.worker.submit(key, job)
        else:
            job()


_open: weakref.WeakSet[Runtime] = weakref.WeakSet()
_forking: list[Runtime] = []


def _before_fork() -> None:
    # In one order, so that two threads which fork at once cannot wait for each other.
    for runtime in sorted(_open, key=id):
        runtime.database.before_fork()
        _forking.append(runtime)


def _after_fork(in_child: bool) -> None:
    forking, _forking[:] = list(_forking), []
    for runtime in forking:
        runtime.database.after_fork(in_child)
        if in_child:
            runtime._start()


@cache
def _watch_forks() -> None:
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(
            before=_before_fork, after_in_parent=lambda: _after_fork(False), after_in_child=lambda: _after_fork(True)
        )
