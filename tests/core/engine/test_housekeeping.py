"""Hot and cold sessions, and expiry."""

import gc
import threading
import time
import tracemalloc
from datetime import timedelta

import pytest

from langchain_layered_memory import LayeredMemory, StorageOptions
from langchain_layered_memory.core.base import text_caches
from langchain_layered_memory.core.messages.message import Message
from tests.core.helpers import SMALL, contents, eventually, exported, note_taker
from tests.support import assistant, small_talk, user

MOMENT = timedelta(seconds=0.05)


@pytest.fixture
def days_pass(monkeypatch):
    def days_pass(days):
        monkeypatch.setattr(time, "time", lambda now=time.time: now() + days * 86_400)

    return days_pass


HISTORIES = {
    "short": lambda: small_talk(1),
    "English": lambda: small_talk(40),
    "Chinese": lambda: small_talk(40, "zh"),
    "artifact": lambda: [user("Look."), Message(assistant("Found."), {"rows": [{"id": str(n)} for n in range(300)]})],
}


def talk(memory, name, history="English"):
    chat = memory.session("s", name)
    chat.add([user(f"My badge is {name}."), assistant("Noted."), *HISTORIES[history]()])
    assert name in str(chat.context("What is my badge?").messages)


@pytest.mark.parametrize("history", HISTORIES)
def test_what_is_held_stays_under_the_cap(tmp_path, open_memory, history):
    cap = 400_000
    memory = open_memory(tmp_path / "m.db", storage=StorageOptions(cache_bytes=cap), **SMALL)
    talk(memory, "warm", history)
    tracemalloc.start()
    try:
        for number in range(1_000):
            talk(memory, f"u{number}", history)
            if number > 2 and not memory._runtime.cache.holds("user:u2"):
                break
        text_caches.clear()
        gc.collect()
        held, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert cap / 5 < held < cap
    assert "u0" in memory.session("t", "u0").recall("badge").text


def test_the_caches_that_users_share_count_towards_the_cap(open_memory):
    cap, look_up = 1_000_000, text_caches.text_cache(1_000)(lambda number: bytes(400))
    memory = open_memory(storage=StorageOptions(cache_bytes=cap), **SMALL)
    text_caches.clear()
    for number in range(60):
        talk(memory, f"u{number}", "short")
    assert memory._runtime.cache.nbytes > cap / 2
    for number in range(1_000):
        look_up(number)
    talk(memory, "last", "short")
    assert cap / 4 < memory._runtime.cache.nbytes <= cap / 2


def test_a_user_larger_than_the_cap_is_not_loaded_anew_for_each_step(open_memory):
    memory = open_memory(storage=StorageOptions(cache_bytes=1), **SMALL)
    memory.add_document("Badges are blue.", "handbook")
    talk(memory, "ann")
    talk(memory, "bo")
    holds = memory._runtime.cache.holds
    assert (holds("user:ann"), holds("user:bo"), holds("application")) == (False, True, True)


def test_an_idle_session_leaves_memory_and_comes_back(store, open_memory):
    memory = open_memory(store, llm=note_taker, storage=StorageOptions(idle_after=MOMENT), **SMALL)
    talk(memory, "ann")
    eventually(lambda: memory._runtime.cache.nbytes == 0 and memory._runtime.summaries.is_idle)
    assert "ann" in memory.session("s", "ann").recall("badge").text
    eventually(lambda: memory._runtime.cache.nbytes == 0)


def test_a_sweep_keeps_what_is_in_use(shared_store, open_memory):
    memory, names = open_memory(shared_store), [f"u{number}" for number in range(105)]
    for name in names:
        memory.session("s", name).add(user("Hello."))
    open_memory(shared_store).delete_user("u103")
    memory._runtime.housekeeper.sweep()
    assert [name for name in names if not memory._runtime.cache.holds(f"user:{name}")] == ["u103"]


def test_a_sweep_empties_the_shared_caches_only_after_a_deletion(shared_store, open_memory):
    memory, other, worked_out = open_memory(shared_store), open_memory(shared_store), []
    look_up = text_caches.text_cache(1)(worked_out.append)

    def survives_a_sweep():
        look_up("word"), worked_out.clear()
        memory._runtime.housekeeper.sweep()
        look_up("word")
        return not worked_out

    other.session("s").add(user("Hello."))
    other.add_document("Hello.", "greeting")
    assert survives_a_sweep()
    for delete in (other.session("s").clear, lambda: other.remove_document("greeting")):
        delete()
        assert not survives_a_sweep()
        assert survives_a_sweep()


def test_by_default_nothing_expires(open_memory, days_pass):
    memory = open_memory()
    memory.session("s").add(user("Hello."))
    days_pass(10_000)
    memory.flush(), memory._runtime.housekeeper.sweep()
    assert contents(memory.session("s")) == ["Hello."]


def test_expiry_deletes_idle_sessions_and_keeps_the_users_facts(store, open_memory, days_pass):
    memory = open_memory(store, storage=StorageOptions(expire_after=timedelta(30)))
    old, active = memory.session("old", "u"), memory.session("active", "u")
    old.add([user("I'm allergic to shellfish."), user("The lapsed parcel came.")])
    old.lock("A lapsed rule.")
    old.add_document("A lapsed leaflet.", "leaflet")
    old.add_document("A lasting manual.", "manual", scope="user")
    memory.session("anonymous").add(user("A lapsed remark."))
    active.add(user("Hello."))
    days_pass(20)
    active.add(user("Still here."))
    days_pass(20)
    memory.flush()
    assert [info.session_id for info in memory.sessions()] == ["active"]
    assert "lapsed" not in exported(memory) + active.recall("lapsed parcel").text
    assert [fact.text for fact in active.facts()] == ["I'm allergic to shellfish."]
    assert [document.source for document in active.documents()] == ["manual"]


@pytest.mark.parametrize("background", [True, False])
def test_expiry_needs_no_call_of_its_own(open_memory, background):
    memory = open_memory(background=background, storage=StorageOptions(expire_after=MOMENT))
    memory.session("old").add(user("Hello."))
    eventually(lambda: memory.session("new").add(user("Hello.")) or not contents(memory.session("old")))


def test_a_memory_that_nobody_holds_takes_its_thread_with_it():
    before = set(threading.enumerate())
    memory = LayeredMemory(":memory:")
    memory.session("s").add(user("Hello."))
    [sweeper] = set(threading.enumerate()) - before
    del memory
    eventually(lambda: not sweeper.is_alive())
