"""Work that is due by the clock: dropping what is idle or was deleted elsewhere, and deleting what has expired."""

import logging
import threading
import time
import weakref
from typing import TYPE_CHECKING

from . import deletion
from .errors import StoreError
from .worker import start_thread

if TYPE_CHECKING:
    from .runtime import Runtime

logger = logging.getLogger("langchain_layered_memory")

_SWEEP_SECONDS = 30.0
# Looking for expired sessions reads all of them, so it is done this often in the time that one takes to expire.
_LOOKS_PER_EXPIRY = 100
_LONGEST_SECONDS_BETWEEN_LOOKS = 3600.0


def start(runtime: "Runtime") -> None:
    """The thread starts at first use, so that a server which forks after opening has one in each child."""
    if runtime.settings.background and not runtime.has_sweeper:
        arguments = (weakref.ref(runtime), runtime.closing, _interval(runtime))
        runtime.has_sweeper = start_thread("layered-memory-sweeper", lambda: _keep_sweeping(*arguments))


def after_write(runtime: "Runtime") -> None:
    if not runtime.settings.background and time.monotonic() >= runtime.next_sweep:
        runtime.next_sweep = time.monotonic() + _interval(runtime)
        sweep(runtime)


def sweep(runtime: "Runtime") -> None:
    try:
        runtime.cache.sweep()
        deletion.empty_shared_caches(runtime)
        _drop_idle_work(runtime)
        if runtime.database.scrub_is_due:
            runtime.database.scrub()
        if (after := runtime.settings.storage.expire_after) and time.monotonic() >= runtime.next_expiry:
            deletion.expire(runtime)
            pause = min(after.total_seconds() / _LOOKS_PER_EXPIRY, _LONGEST_SECONDS_BETWEEN_LOOKS)
            runtime.next_expiry = time.monotonic() + pause
    except StoreError as error:
        if not runtime.closing.is_set():
            logger.warning("Housekeeping failed, and will be tried again: %s", error)


def _drop_idle_work(runtime: "Runtime") -> None:
    """What is due for a session that has left memory is in the store, and resumes when the session comes back."""
    for key, address in runtime.summaries_due.copy().items():
        if not runtime.cache.holds(address.owner) and not runtime.worker.has(key):
            runtime.summaries_due.pop(key, None)


def _interval(runtime: "Runtime") -> float:
    storage = runtime.settings.storage
    return min(_SWEEP_SECONDS, min(storage.idle_after, storage.expire_after or storage.idle_after).total_seconds() / 2)


def _keep_sweeping(reference: "weakref.ref[Runtime]", closing: threading.Event, interval: float) -> None:
    while not closing.wait(interval) and (runtime := reference()):
        sweep(runtime)
        del runtime  # A memory that nobody holds any more must be free to go.
