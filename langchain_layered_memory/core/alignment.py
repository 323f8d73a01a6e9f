"""Lining up a caller's list of messages with the transcript.

The list may be the whole history, its last few messages or only what is new, and may hold an edit or a
regenerated reply. It is placed where it overlaps the transcript. One message in common is no overlap,
since users do say "yes" twice, unless its id, or its place at the very start or end, says otherwise.
"""

from collections.abc import Sequence
from typing import NamedTuple

from . import content
from .messages import SYSTEM_ROLES, Message
from .prompt import frames
from .prompt.clip import was_clipped
from .prompt.shorten import reference_to
from .state.window import Key, Window, given_id


class Alignment(NamedTuple):
    kept: int
    """How many of the stored messages stay. The rest are set aside."""
    known: int
    """How many of the caller's messages are among them. The rest are new."""


def align(stored: Sequence[Key], given: Sequence[Message]) -> Alignment:
    if not stored or not given:
        return Alignment(len(stored), 0)
    theirs = _digests(given, stored)
    first_id = given_id(given[0])
    anchors = [index for index, key in enumerate(stored) if key.given_id == first_id] if first_id is not None else []
    if len(anchors) == 1:
        overlap = _common_length(stored, anchors[0], theirs)
        return Alignment(anchors[0] + overlap, overlap)
    if _common_length(stored, 0, theirs) == len(stored):
        return Alignment(len(stored), len(stored))

    ours = [key.digest for key in stored]
    overlaps = _overlaps(ours, theirs)
    at_end = next((overlap for start, overlap in enumerate(overlaps) if start + overlap == len(ours)), 0)
    longest = max(overlaps)
    if at_end and 2 * at_end >= longest:
        return Alignment(len(stored), at_end)
    if overlaps[0] == longest and (longest > 1 or (longest and len(theirs) > 1)):
        return Alignment(longest, longest)
    if longest > 1:
        start = len(overlaps) - 1 - overlaps[::-1].index(longest)
        # A list that repeats an old exchange and goes no further is that exchange happening again.
        if longest < len(theirs) or start + longest >= len(ours) - 2 or longest > 2:
            return Alignment(start + longest, longest)
    if _common_length(stored, 1, theirs[1:]) > 1:  # Only the first message differs: it was edited.
        return Alignment(0, 0)
    return Alignment(len(stored), 0)


def as_said(given: list[Message], window: Window) -> list[Message]:
    """The list without what memory itself wrote, for a caller that sends one of our prompts back as its history."""
    served = window.served
    parts = [part for part in served.parts if part.data["role"] not in SYSTEM_ROLES] if served else []
    could_be_served = len(given) >= len(parts) and any(part.edited for part in parts)
    pairs = zip(given, parts, strict=False)
    if served and could_be_served and all(message.digest == content.digest(part.data) for message, part in pairs):
        shown = [record.message for record in window.records if record.position < served.stored]
        pending = [message for message in served.pending if message.role not in SYSTEM_ROLES]
        return shown + pending + given[len(parts) :]
    if not any(message.role == "user" and frames.unframed(message.text) != message.text for message in given):
        return given
    said: list[Message] = []
    follows_ours = False
    for message in given:
        text = frames.unframed(message.text) if message.role == "user" else message.text
        is_filler = text in (frames.NO_REPLY, frames.CONTINUE, frames.NO_RESULT) or (
            follows_ours and text == frames.ACKNOWLEDGEMENT
        )
        follows_ours = text != message.text and not text.strip() and not content.attachments(message.data)
        if not follows_ours and not is_filler:
            said.append(message if text == message.text else Message(content.map_text(message.data, frames.unframed)))
    return said


def _digests(given: Sequence[Message], stored: Sequence[Key]) -> list[int]:
    """A message that one of our prompts clipped stands for the whole one."""
    clipped = {index: reference for index, message in enumerate(given) if (reference := was_clipped(message.text))}
    digests = [message.digest for message in given]
    if clipped:
        whole = {reference_to(key.position): key.digest for key in stored}
        known = set(whole.values())
        for index, reference in clipped.items():
            if digests[index] not in known:
                digests[index] = whole.get(reference, digests[index])
    return digests


def _common_length(stored: Sequence[Key], start: int, theirs: Sequence[int]) -> int:
    pairs = zip(stored[start : start + len(theirs)], theirs, strict=False)
    return next(
        (index for index, (key, digest) in enumerate(pairs) if key.digest != digest),
        max(0, min(len(stored) - start, len(theirs))),
    )


def _overlaps(ours: list[int], theirs: list[int]) -> list[int]:
    """For each start in `ours`, how far it agrees with the beginning of `theirs`, in linear time (the Z-algorithm)."""
    text: list[int | None] = [*theirs, None, *ours]
    lengths = [0] * len(text)
    left = right = 0
    for start in [index for index, digest in enumerate(text) if digest == text[0]][1:]:
        length = min(right - start, lengths[start - left]) if start < right else 0
        while start + length < len(text) and text[length] == text[start + length]:
            length += 1
        lengths[start] = length
        if start + length > right:
            left, right = start, start + length
    return lengths[len(theirs) + 1 :]
