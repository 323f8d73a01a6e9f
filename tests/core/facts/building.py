from datetime import UTC, datetime
from itertools import count

from langchain_layered_memory.core.facts.fact import Fact
from langchain_layered_memory.core.facts.revise import review

NOW = datetime(2026, 5, 1, tzinfo=UTC)
_ids = count()


def fact(text, kind="rule", origin="user", scope="session", mentioned=NOW, **fields):
    return Fact(f"f{next(_ids)}", text, origin, scope, mentioned, mentioned, kind, **fields)


def after(*messages, patterns=None):
    """The facts in force when a user has said these things."""
    in_force = []
    for message in messages:
        for change in review(message, in_force, patterns or {}):
            in_force = [held for held in in_force if held.id not in change.ends]
            if new := change.lock:
                in_force.append(fact(new.text, new.kind, scope=new.scope, key=new.key, confidence=new.confidence))
    return in_force


def texts(facts):
    return [held.text for held in facts]
