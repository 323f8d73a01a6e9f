"""Converting a long history that the caller sends again on every turn, without converting all of it again."""

import threading
from collections import OrderedDict
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import BaseMessage

from .conversion import to_core
from .core import codec
from .core.messages import Message
from .core.session import Session

_WORTH_KEEPING = 30
_MESSAGES_KEPT = 30_000

_Known = list[tuple[dict[str, Any], Message]]


class ResentHistories:
    """A conversion is used again only for an equal message in the same place of the same session's list."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._known: OrderedDict[tuple[str, str | None], _Known] = OrderedDict()
        self._size = 0

    def __deepcopy__(self, memo: dict[int, Any]) -> "ResentHistories":
        return self

    def to_core(self, session: Session, messages: Sequence[BaseMessage]) -> list[Message]:
        if len(messages) < _WORTH_KEEPING:
            return [to_core(message) for message in messages]
        key = session.session_id, session.user_id
        with self._lock:
            known = self._known.pop(key, [])
            self._size -= len(known)
        del known[len(messages) :]
        for index, (message, (fields, _)) in enumerate(zip(messages, known, strict=False)):
            # History that is resent as dicts gets new ids each time. The first one anchors the list, so it counts.
            if index:
                fields["id"] = message.__dict__["id"]
            try:
                is_same = fields == message.__dict__
            except (ValueError, RuntimeError):  # An array in an artifact has no truth value.
                is_same = False
            if not is_same:
                known[index] = _entry(message)
        known += map(_entry, messages[len(known) :])
        converted = [message for _, message in known]
        with self._lock:
            self._size += len(known) - len(self._known.pop(key, []))
            self._known[key] = known
            while self._size > _MESSAGES_KEPT:
                self._size -= len(self._known.popitem(last=False)[1])
        return converted


def _entry(message: BaseMessage) -> tuple[dict[str, Any], Message]:
    converted = to_core(message)
    try:
        return codec.copied(message.__dict__), converted
    except RecursionError:  # An artifact that holds itself: this message is converted every time.
        return {}, converted
