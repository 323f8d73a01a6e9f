"""What a prompt holds for this turn only, in the room that the other layers leave.

That is the recap of the previous chat, today's date, and the passages that bear on the question.
"""

from bisect import bisect_left
from dataclasses import replace

from ..facts.fact import Fact
from ..messages.counting import MESSAGE_FRAMING
from ..prompt import auto_budget
from ..prompt.head import fact_lines, framed
from ..prompt.plan import Layout, Plan, RecallBlock
from ..prompt.scene import Scene
from ..prompt.sequence import SEAM_TOKENS
from ..recall import Query, Recalled
from ..text import frames
from .search import Search, recent_texts

_FACTS_SHARE = 0.2
# An engine or an agent adds text of its own that memory is not shown, so recall stops short of the budget.
_UNSEEN_SHARE = 0.1
_LEAST_WORTHWHILE = 20
# The block's own message and the reply that may follow it.
_FRAMING = 2 * MESSAGE_FRAMING + 8


def with_recall(scene: Scene, layout: Layout, search: Search) -> Plan:
    settings, plan = scene.settings, layout.plan
    if not (scene.turn or scene.request.open_ended):  # Nothing is about to be asked.
        return plan
    if scene.request.may_be_displayed and layout.body.past:
        return plan
    left = scene.limit - layout.tokens - _FRAMING
    if scene.request.tools and not scene.in_tool_loop:
        left = left * 2 // 3  # Room for the first results, so that they do not push recall out again.
    if scene.request.hold or scene.request.question_whole:
        left -= scene.shares.of(_UNSEEN_SHARE)
    today = framed(frames.TODAY, scene.wording.day(scene.today), settings, scene.wording)
    left -= today.tokens + SEAM_TOKENS
    if left < 0:
        return plan
    recap = framed(frames.RECAP, settings.mask_outgoing(scene.snapshot.recap), settings, scene.wording)
    if recap.text and recap.tokens + SEAM_TOKENS <= left:
        plan, left = replace(plan, recap=recap), left - recap.tokens - SEAM_TOKENS
    plan = replace(plan, recall=_recall(scene, layout, search, left))
    shows_dates = any(block.text for block in (plan.facts, plan.summary, plan.recap, plan.recall))
    return replace(plan, today=today) if shows_dates else plan


def _recall(scene: Scene, layout: Layout, search: Search, left: int) -> RecallBlock:
    settings, shares, plan = scene.settings, scene.shares, layout.plan
    session = scene.snapshot.session_id
    # An open-ended caller sent the request without recall, and the loop's prompt must stay as it was.
    if not scene.question_text.strip() or (scene.request.open_ended and scene.in_tool_loop):
        return RecallBlock()
    frame_tokens = settings.count_fixed(frames.RECALL.empty(scene.wording)) + SEAM_TOKENS
    left -= frame_tokens
    if left < _LEAST_WORTHWHILE:
        return RecallBlock()

    other_sessions, documents = search.beyond(session)
    chat_tokens = min(shares.of(shares.budget.recall), settings.recall.max_tokens)
    document_tokens = shares.of(shares.budget.documents) if documents else 0
    rules, rule_tokens = _rules_left_out(scene, layout, left)
    free, left = left, min(left, chat_tokens + document_tokens + rule_tokens)
    related = _facts_left_out(scene, layout, int((left - rule_tokens) * _FACTS_SHARE))
    wanted = {fact.id for fact in (*rules, *related)}
    facts = [fact for fact in plan.facts.left_out if fact.id in wanted]
    lead = frames.defused(fact_lines(facts, settings)) + "\n" if facts else ""
    lead_tokens = settings.count(lead) + SEAM_TOKENS if lead else 0
    if lead_tokens > left:
        facts, lead, lead_tokens = [], "", 0

    found, for_documents = Recalled(), None
    clipped = frozenset(position for position in layout.body.not_whole if position < scene.turn_position)
    if left >= _LEAST_WORTHWHILE and (plan.start or clipped or other_sessions or documents):
        recent = recent_texts(scene.past)
        query = Query(
            scene.question_text, session, scene.now.timestamp(), recent, plan.start, clipped, wording=scene.wording
        )
        candidates = search.rank(query)
        if for_documents := auto_budget.for_recall(shares.budget, candidates):
            more = shares.of(for_documents.documents) - document_tokens
            left, document_tokens = min(free, left + more), document_tokens + more
        found = search.select(
            candidates,
            left - lead_tokens,
            thrifty=True,
            chat_tokens=chat_tokens,
            document_tokens=document_tokens,
            edit=frames.defused,
        )
    text = frames.RECALL.around((lead + found.text).rstrip("\n"), scene.wording)
    tokens = frame_tokens + lead_tokens + found.tokens if text else 0
    return RecallBlock(
        text, tokens, found.hits, tuple(facts), tuple(dict.fromkeys(search.withheld)), bool(for_documents)
    )


def _rules_left_out(scene: Scene, layout: Layout, max_tokens: int) -> tuple[list[Fact], int]:
    """Rules that the start of the prompt has no room for take whatever room is free, newest first."""
    settings = scene.settings
    left_out = layout.plan.facts.left_out if scene.shares.budget.facts else ()
    threads = {fact.thread for fact in left_out if fact.kind == "rule"} - layout.plan.facts.waiting
    rules = [fact for fact in left_out if fact.thread in threads]
    known: dict[int, int] = scene.snapshot.memo.get("tokens of the rules left out", rules, lambda: {len(rules): 0})

    def tokens_from(first: int) -> int:
        if first not in known:
            known[first] = settings.count(fact_lines(rules[first:], settings)) + 2 * SEAM_TOKENS
        return known[first]

    first = bisect_left(range(len(rules)), True, key=lambda n: tokens_from(n) <= max_tokens)
    return rules[first:], tokens_from(first)


def _facts_left_out(scene: Scene, layout: Layout, max_tokens: int) -> list[Fact]:
    block = layout.plan.facts
    if not block.pool or not block.left_out:
        return []
    return block.pool.relevant(scene.question_text, max_tokens, scene.now, {fact.id for fact in block.shown})
