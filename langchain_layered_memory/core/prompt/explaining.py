"""Writing a prompt's report. It is done only when asked for, so a turn does not pay for it."""

import time
import uuid
from collections.abc import Iterator
from dataclasses import fields
from functools import cached_property

from ..facts.fact import Fact
from ..messages import content
from ..messages.counting import REPLY_FRAMING
from ..recall import Hit
from ..state.records import Part, Record
from ..text.masking import reads_like_injection
from .measure import Measure
from .plan import Layout
from .report import Action, Layer, Report, ReportItem, Totals
from .scene import Scene
from .sequence import steps_of
from .shorten import reference_to

_PREVIEW_CHARACTERS = 200
_INJECTION = "reads like an injected instruction"


class Explainer:
    def __init__(self, scene: Scene, layout: Layout, parts: list[Part], warnings: list[str], started: float) -> None:
        self._scene = scene
        self._layout = layout
        self._plan = layout.plan
        self._parts = parts
        self._warnings = warnings
        self._seconds = time.perf_counter() - started
        self.started = started
        """When work on the prompt began, by `time.perf_counter`."""
        self.question = scene.question_text
        self.hits = layout.plan.recall.hits
        self.stable_parts = layout.stable
        self.max_tokens = scene.max_tokens
        self.reserve_tokens = scene.reserve
        self.pending = [record.message for record in scene.pending]

    @property
    def tokens(self) -> int:
        return sum([part.tokens for part in self._parts]) + self._scene.tool_tokens + REPLY_FRAMING * bool(self._parts)

    @cached_property
    def _request_id(self) -> str:
        return uuid.uuid4().hex

    def totals(self) -> Totals:
        scene, tokens = self._scene, self.tokens
        # The next step of a tool loop repeats all of this one.
        repeated = self._parts if scene.in_tool_loop else self._parts[: self.stable_parts]
        stable = scene.tool_tokens + sum(part.tokens for part in repeated)
        is_stored = scene.snapshot.system is not None and scene.system is scene.snapshot.system.part
        beside_history = (
            scene.tool_tokens + REPLY_FRAMING + (scene.system.tokens if scene.system and not is_stored else 0)
        )
        return Totals(
            request_id=self._request_id,
            tokens=tokens,
            max_tokens=scene.max_tokens,
            reserve_tokens=scene.reserve,
            layers=self._layers(tokens),
            full_history_tokens=scene.snapshot.history_tokens
            + sum(each.tokens for each in scene.pending)
            + beside_history,
            cacheable_share=stable / tokens if tokens else 0.0,
            seconds=self._seconds,
        )

    @cached_property
    def measure(self) -> Measure | None:
        known = self._scene.calibration
        return known and Measure.of(self._scene, known, self._parts, self.tokens)

    def report(self) -> Report:
        totals, warnings = self.totals(), list(self._warnings)
        if error := self._scene.snapshot.state.error:
            warnings.append(f"The summarizer failed ({error}); it will be tried again.")
        if dropped := self._scene.snapshot.state.dropped:
            warnings.append(f"The summary left out {'; '.join(dropped)}.")
        recalled = {fact.id for fact in self._plan.recall.facts}
        if rules := sum(fact.kind == "rule" and fact.id not in recalled for fact in self._plan.facts.left_out):
            warnings.append(f"The prompt has no room for {rules} of the user's rules. Raise max_prompt_tokens.")
        items = (*self._head_items(), *self._message_items(), *self._recall_items())
        return Report(
            **{each.name: getattr(totals, each.name) for each in fields(totals)}, items=items, warnings=tuple(warnings)
        )

    def _layers(self, tokens: int) -> dict[Layer, int]:
        scene, plan, body = self._scene, self._plan, self._layout.body
        from_documents = sum(hit.tokens for hit in plan.recall.hits if hit.kind == "document")
        recalled = sum(hit.tokens for hit in plan.recall.hits)
        documents = plan.recall.tokens * from_documents // recalled if recalled else 0
        layers: dict[Layer, int] = {
            "system": scene.system.tokens if scene.system else 0,
            "tools": scene.tool_tokens,
            "facts": scene.pinned.tokens + plan.facts.tokens,
            "summary": plan.summary.tokens + plan.recap.tokens,
            "window": 0,
            "tool results": plan.steps.tokens + sum(part.tokens for part in self._parts if part.data["role"] == "tool"),
            "recall": plan.recall.tokens - documents,
            "documents": documents,
            "question": body.turn[0].tokens if scene.question and body.turn else 0,
        }
        # What is left is framing, which goes with the window if there is one.
        rest: Layer = "window" if body.past or len(body.turn) > 1 or not scene.question else "question"
        layers[rest] += tokens - sum(layers.values())
        return layers

    def _head_items(self) -> Iterator[ReportItem]:
        scene, plan = self._scene, self._plan
        if scene.system:
            text = self._preview(content.text_of(scene.system.data))
            yield ReportItem(
                "system", "kept", "system prompt", "application", "always sent", scene.system.tokens, text=text
            )
        if scene.tool_tokens:
            yield ReportItem(
                "tools", "kept", f"{len(scene.request.tools)} tools", "application", "always sent", scene.tool_tokens
            )
        recalled = {fact.id for fact in plan.recall.facts}
        placed = {fact.id for fact in scene.pinned.shown + plan.facts.shown + plan.facts.left_out}
        for fact in scene.pinned.shown:
            yield self._fact(fact, "kept", "locked by the application")
        for fact in plan.facts.shown:
            yield self._fact(fact, "kept", "in force")
        for fact in plan.facts.left_out:
            if fact.id in recalled:
                yield self._fact(fact, "recalled", "not in the head, but a rule or bearing on the question")
            elif fact.thread in plan.facts.waiting:
                yield self._fact(fact, "dropped", "a taste, passing remark or old task's rule, not asked about")
            else:
                yield self._fact(fact, "dropped", "past the facts' share")
        for stored in scene.snapshot.in_force:
            if stored.fact.id not in placed:
                yield self._fact(stored.fact, "kept", "its own words are still in the window", counted=False)
        if plan.start:
            action: Action = "kept" if plan.summary.text else "dropped"
            name, text = f"messages 0 to {plan.start - 1}", self._preview(plan.summary.text.split("\n", 2)[-1])
            yield ReportItem(
                "summary", action, name, "memory", "they have left the window", plan.summary.tokens, text=text
            )
        if plan.recap.text:
            text = self._preview(scene.snapshot.recap)
            yield ReportItem("summary", "kept", "recap", "memory", "this session is new", plan.recap.tokens, text=text)

    def _fact(self, fact: Fact, action: Action, reason: str, counted: bool = True) -> ReportItem:
        tokens = self._scene.settings.count(fact.text) if counted and action != "dropped" else 0
        return ReportItem(
            "facts", action, fact.key or fact.kind, fact.origin, reason, tokens, text=self._preview(fact.text)
        )

    def _message_items(self) -> Iterator[ReportItem]:
        scene, body = self._scene, self._layout.body
        records = scene.past + scene.turn
        clipped = dict(body.clipped)
        steps = list(steps_of(records))
        valid = {record for record, _ in steps} | {
            each for _, results in steps for each in results if isinstance(each, Record)
        }
        reasoned = {part.message for part in self._parts if content.has_reasoning(part.data)}
        for record in records:
            if record.position < self._plan.start:
                yield self._message(record, "dropped", "no room; the summary stands in")
            elif record not in valid:
                yield self._message(record, "dropped", "answers no call" if record.message.role == "tool" else "empty")
            elif part := clipped.get(record):
                yield self._message(
                    record, "clipped", f"{record.part.tokens:,} tokens is more than its room", part.tokens
                )
            elif record.position in body.not_whole:
                yield self._message(record, "dropped", "an old tool step, folded to make room")
            elif record.reasons and record.message not in reasoned:
                tokens = next(part.tokens for part in self._parts if part.message is record.message)
                yield self._message(record, "clipped", "its reasoning answered another prompt", tokens)
            else:
                yield self._message(
                    record, "kept", "the question" if record is scene.question else "recent", record.part.tokens
                )
            if record.suspect:
                yield self._message(record, "flagged", _INJECTION)
            elif record.message.role == "user" and reads_like_injection(record.message.text):
                yield self._message(record, "flagged", f"{_INJECTION}, which is never locked")
        for call in body.unanswered:
            yield ReportItem("tool results", "repaired", call["function"]["name"], "memory", "the call has no result")

    def _message(self, record: Record, action: Action, reason: str, tokens: int = 0) -> ReportItem:
        message = record.message
        layer: Layer = (
            "question" if record is self._scene.question else "tool results" if message.role == "tool" else "window"
        )
        source = self._preview(message.name or message.role)
        return ReportItem(
            layer,
            action,
            reference_to(record.position),
            source,
            reason,
            tokens,
            text=self._preview(message.said),
            position=record.position,
        )

    def _recall_items(self) -> Iterator[ReportItem]:
        for hit in self._plan.recall.hits:
            yield self._hit(hit, "recalled", "bears on the question", hit.tokens)
            if reads_like_injection(hit.text):
                yield self._hit(hit, "flagged", _INJECTION)
        for hit in self._plan.recall.withheld:
            yield self._hit(hit, "flagged", f"{_INJECTION}; left out")

    def _hit(self, hit: Hit, action: Action, reason: str, tokens: int = 0) -> ReportItem:
        text = self._preview(hit.text)
        if hit.kind == "document":
            return ReportItem("documents", action, hit.source, "document", reason, tokens, hit.score, text)
        where = "" if hit.session == self._scene.snapshot.session_id else " of another session"
        name = f"{reference_to(hit.position)}{where}, {hit.time.date()}"
        return ReportItem(
            "recall", action, name, hit.source, reason, tokens, hit.score, text, None if where else hit.position
        )

    def _preview(self, text: str) -> str:
        return self._scene.settings.excerpt(text, _PREVIEW_CHARACTERS)
