"""Work that is due by the clock: dropping what is idle or was deleted elsewhere, and deleting what has expired."""

import logging
import threading
import time
import weakref

from . import deletion
from .errors import StoreError
from .runtime import Runtime

logger = logging.getLogger("langchain_layered_memory")

_SWEEP_SECONDS = 30.0


def start(runtime: Runtime) -> None:
    """The thread starts at first use, so that a server which forks after opening has one in each child."""
    if runtime.settings.background and not runtime.has_sweeper:
        runtime.has_sweeper = True
        arguments = (weakref.ref(runtime), runtime.closing, _interval(runtime))
        threading.Thread(target=_keep_sweeping, args=arguments, name="layered-memory-sweeper", daemon=True).start()


def after_write(runtime: Runtime) -> None:
    start(runtime)
    if not runtime.settings.background and time.monotonic() >= runtime.next_sweep:
        runtime.next_sweep = time.monotonic() + _interval(runtime)
        _sweep(runtime)


def _interval(runtime: Runtime) -> float:
    storage = runtime.settings.storage
    return min(_SWEEP_SECONDS, min(storage.idle_after, storage.expire_after or storage.idle_after).total_seconds() / 2)


def _keep_sweeping(reference: weakref.ref[Runtime], closing: threading.Event, interval: float) -> None:
    while not closing.wait(interval) and (runtime := reference()):
        _sweep(runtime)
        del runtime  # A memory that nobody holds any more must be free to go.


def _sweep(runtime: Runtime) -> None:
    try:
        deletion.expire(runtime)
        runtime.cache.sweep()
    except StoreError as error:
        if not runtime.closing.is_set():
            logger.warning("Housekeeping failed, and will be tried again: %s", error)
