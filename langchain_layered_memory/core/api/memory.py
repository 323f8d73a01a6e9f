"""`LayeredMemory`: one for the application."""

import logging
import math
import os
import time
import weakref
from collections.abc import Callable, Mapping
from contextlib import suppress
from datetime import tzinfo
from typing import Any, Self

from ..base import text_caches
from ..base.checks import check_name, check_tenant
from ..base.errors import InvalidInputError, StoreError
from ..base.threads import in_separate_thread, in_thread
from ..base.tokens import TokenCounter
from ..config.models import Embeddings, LanguageModel
from ..config.options import FactOptions, PrivacyOptions, RecallOptions, StorageOptions, SummaryOptions, View
from ..config.settings import BudgetChoice, Settings, Variants
from ..engine import archive, facts, listing
from ..engine.address import Address
from ..engine.documents import DocumentInfo, Documents, Progress
from ..engine.listing import SessionInfo
from ..engine.runtime import Runtime
from ..engine.usage import Recorder
from ..facts.fact import Fact
from ..state import catalog
from ..state.audience import WHOLE_SESSION
from ..state.owner_names import owner_name
from ..store.opening import Target
from ..text.wording import Wording
from .session import Session
from .user import User

logger = logging.getLogger("langchain_layered_memory")

_LEAST_SECONDS_TO_ERASE = 10.0


class LayeredMemory:
    """A store of conversations that builds prompts within a token budget. Thread-safe, and a context manager.

    Every method that does I/O has an async twin named `a…`, and raises `StoreError` if the database fails.

    Args:
        store: A file path, ":memory:", a postgresql:// URL, or a SQLAlchemy Engine for PostgreSQL.
        max_prompt_tokens: What no prompt exceeds.
        reserve_tokens: Room within that for what memory cannot see.
        llm: Writes summaries and recaps, and curates facts: a LangChain model, a LlamaIndex LLM, or a function from
            str to str.
        embeddings: Joins the built-in ones: LangChain or LlamaIndex embeddings, or a function from texts to vectors.
        background: False does all work inside the calls, for serverless functions.
        lock_rules: Whether standing rules in users' messages are locked automatically.
        token_counter: Counts text in place of tiktoken's o200k_base.
        budget: A `Budget`, "chat", "documents", "agent" or "auto", or a function that picks one for a question.
        summaries: When and how summaries are written.
        facts: Further things to lock.
        recall: How much is recalled, where it stands, and a reranker.
        privacy: Personal data to mask, and whether to drop injected instructions.
        storage: The cache's size, expiry and timeouts.
        timezone: An IANA name or a `tzinfo`, for the days that prompts show and that questions name. None takes
            each message's own offset.
        wording: Replaces the phrases that memory adds to prompts: one `Wording`, or a dict of them by "en" and "zh".
        variants: For an A/B test, options by a variant's name. Each user always gets the same variant. They may set
            `max_prompt_tokens`, `budget`, `recall` and `summaries`.
        usage_log: A file to which usage records and feedback are appended, for `layered-memory compare`.
        on_usage: Called with a `Usage` record for each reply, and a `Feedback` record for each `Session.feedback`.

    Raises:
        InvalidInputError: An option has the wrong type or value.
        StoreError: The store cannot be opened, is not ours, or has a newer format.
    """

    tenant_id: str | None = None

    def __init__(
        self,
        store: Target,
        *,
        max_prompt_tokens: int = 16_000,
        reserve_tokens: int = 0,
        llm: LanguageModel | None = None,
        embeddings: Embeddings | None = None,
        background: bool = True,
        lock_rules: bool = True,
        token_counter: TokenCounter | None = None,
        budget: BudgetChoice = "chat",
        summaries: SummaryOptions | None = None,
        facts: FactOptions | None = None,
        recall: RecallOptions | None = None,
        privacy: PrivacyOptions | None = None,
        storage: StorageOptions | None = None,
        timezone: str | tzinfo | None = None,
        wording: Wording | Mapping[str, Wording] | None = None,
        variants: Variants | None = None,
        usage_log: str | os.PathLike[str] | None = None,
        on_usage: Callable[[Any], object] | None = None,
    ) -> None:
        settings = Settings(
            max_prompt_tokens=max_prompt_tokens,
            reserve_tokens=reserve_tokens,
            background=background,
            lock_rules=lock_rules,
            token_counter=token_counter,
            budget=budget,
            summaries=summaries,
            facts=facts,
            recall_options=recall,
            privacy=privacy,
            storage=storage,
            timezone=timezone,
            wording=wording,
            variants=variants,
        )
        self._runtime = Runtime(store, settings, llm, embeddings, Recorder(on_usage, usage_log))
        if str(self._runtime.recorder.log) == self._runtime.database.location:
            self.close()
            raise InvalidInputError("usage_log names the store itself. Give it a file of its own.")
        _opened[id(self)] = self

    def __repr__(self) -> str:
        return f"LayeredMemory({self._runtime.database.location!r})"

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """Frameworks copy the objects that hold a memory, and all the copies must share it."""
        return self

    def session(
        self,
        session_id: str,
        user_id: str | None = None,
        *,
        view: View | None = None,
        private: bool = False,
        timezone: str | tzinfo | None = None,
    ) -> Session:
        """Get a handle on a conversation. This does no I/O, so make one for each request.

        Args:
            session_id: The conversation. Two users may use the same one.
            user_id: Whose it is. With one, facts and recall reach across that user's sessions.
            view: One agent's part of a shared session.
            private: The session reads the user's memory and adds nothing to it. Once stored, it stays private.
            timezone: The user's own, in place of the memory's.

        Returns:
            The handle. The session is created by its first write.

        Raises:
            InvalidInputError: An id is empty, too long or not a string.
        """
        return Session(
            self._runtime,
            self.tenant_id,
            session_id,
            user_id,
            view=view,
            budget=None,
            private=private,
            timezone=timezone,
        )

    def user(self, user_id: str) -> User:
        """Get a handle on a user's facts and list of sessions. This does no I/O.

        Args:
            user_id: The user. One that is not stored has no facts and no sessions.

        Returns:
            The handle.

        Raises:
            InvalidInputError: The id is empty, too long or not a string.
        """
        return User(self._runtime, self.tenant_id, user_id)

    def tenant(self, tenant_id: str) -> "Tenant":
        """Get a memory with its own users, documents and locked facts in this store. This does no I/O.

        Args:
            tenant_id: Its name, of at most 128 characters. The tenant is created by its first write.

        Returns:
            The tenant, which works wherever a memory does.

        Raises:
            InvalidInputError: The id is empty, too long or not a string, or this is already another tenant.
        """
        if self.tenant_id not in (None, check_tenant(tenant_id)):
            raise InvalidInputError(f"This is the tenant {self.tenant_id!r}, which cannot reach {tenant_id!r}.")
        return Tenant(self, tenant_id)

    def tenants(self) -> list[str]:
        """List the tenants that have stored anything. A tenant sees only itself.

        Returns:
            Their ids, sorted.
        """
        return [each for each in catalog.tenants(self._runtime.database) if self.tenant_id in (None, each)]

    def sessions(self, user_id: str | None = None) -> list[SessionInfo]:
        """List the stored sessions.

        Args:
            user_id: Only this user's. None lists everyone's, other than a tenant's.

        Returns:
            The sessions, oldest first.
        """
        return listing.all_sessions(self._runtime, self.tenant_id, None if user_id is None else self._owner_of(user_id))

    def delete_user(self, user_id: str) -> None:
        """Delete all of a user's sessions, facts and documents.

        Args:
            user_id: The user. One that is not stored is no error.
        """
        self._runtime.eraser.delete_owner(self._owner_of(user_id))

    def export(self, file: archive.File, user_id: str | None = None) -> None:
        """Write an archive as JSON Lines. It holds text as it was given, credentials included.

        Args:
            file: A path or an open file.
            user_id: Only what is this user's. None exports the whole store with its tenants, or the whole tenant.

        Raises:
            InvalidInputError: The file cannot be written, or is the store itself.
        """
        archive.export(
            self._runtime.database, file, self.tenant_id, None if user_id is None else self._owner_of(user_id)
        )

    def import_(self, file: archive.File) -> None:
        """Add what `export` wrote: all of it, or nothing. A tenant takes one tenant's archive as its own.

        Args:
            file: A path or an open file.

        Raises:
            InvalidInputError: The archive is damaged or cut short, or one of its sessions already exists here.
        """
        archive.import_archive(self._runtime, file, self.tenant_id)

    def add_document(
        self,
        document: Any,
        source: str | None = None,
        *,
        metadata: Mapping[str, Any] | None = None,
        size: int | None = None,
        overlap: int = 0,
        progress: Progress | None = None,
    ) -> None:
        """Store a document that all of this memory's users can recall. The same source again replaces it.

        A tenant has its own documents, and does not see those of the memory that it belongs to.

        Args:
            document: Text, a LangChain or LlamaIndex document, or a list or iterator of them. The chunks of one
                source in a list replace all that is stored under it.
            source: Its name. None takes the name from the document's metadata.
            metadata: Values that its hits carry, such as a URL, beside the document's own metadata.
            size: The most tokens in a passage. None means 110.
            overlap: How many tokens a passage may repeat of the one before.
            progress: Called now and then with the characters that are done and their total.

        Raises:
            InvalidInputError: The document has no name or is too large, an argument is out of range, or a single
                chunk cannot be told from an update of a stored one.
        """
        self._documents().add(document, source, metadata, size, overlap, progress)

    def remove_document(self, source: str) -> None:
        """Delete one of the application's documents.

        Args:
            source: Its name, as `documents()` lists it. A file's name also removes its pages and chunks.

        Raises:
            InvalidInputError: There is no such document.
        """
        self._documents().remove(source)

    def documents(self) -> list[DocumentInfo]:
        """List the application's documents.

        Returns:
            The documents that every session can recall, oldest first.
        """
        return self._documents().listing()

    def lock(self, text: str) -> Fact:
        """Put a fact in every prompt of every session, word for word, until it is unlocked. A tenant has its own.

        Args:
            text: The fact. It joins the system prompt, so it should be your own text and not a user's.

        Returns:
            The new fact, or the one that already has this text.

        Raises:
            BudgetError: These facts would no longer fit their share of the budget.
            InvalidInputError: The text is empty.
        """
        return facts.lock(self._runtime, self._application(), text, "application")

    def unlock(self, fact_id: str) -> None:
        """End a fact that was locked for all sessions.

        Args:
            fact_id: The `id` of one of `facts()`.

        Raises:
            InvalidInputError: There is no such fact.
        """
        facts.unlock(self._runtime, self._application(), fact_id)

    def facts(self) -> list[Fact]:
        """List the facts that are locked for all sessions.

        Returns:
            The facts, oldest first.
        """
        return [stored.fact for stored in facts.for_everyone(self._runtime, self._application())]

    def flush(self, timeout: float | None = None) -> bool:
        """Wait for background work, so that the next prompt shows its results. Work that had failed is tried again.

        Args:
            timeout: The most seconds to wait. None waits until the work is done or has failed.

        Returns:
            Whether all of the work is done.
        """
        runtime = self._runtime
        _check_timeout(timeout)
        deadline = None if timeout is None else time.monotonic() + timeout
        runtime.eraser.expire()
        runtime.eraser.clean_hot_tier()
        runtime.vectors.retry()
        runtime.reviews.start_all(on_worker=runtime.settings.background)
        return runtime.summaries.finish(deadline) and runtime.vectors.is_idle and not runtime.reviews.errors

    def close(self, timeout: float | None = 10.0) -> None:
        """Close the store. After a deletion this also rewrites a SQLite file, so that no scrap of the text stays.

        Args:
            timeout: The most seconds to wait for background work. What is left resumes when the store is reopened.
        """
        runtime = self._runtime
        _check_timeout(timeout)
        if runtime.database.closed:
            return
        runtime.housekeeper.stop()
        runtime.reviews.start_all(on_worker=True)
        runtime.worker.wait(timeout)
        runtime.worker.stop()
        with suppress(StoreError):  # A finished summary is stored already, and the next turn adopts it.
            runtime.summaries.close()
        try:
            runtime.database.erase_remains(math.inf if timeout is None else max(timeout, _LEAST_SECONDS_TO_ERASE))
        except StoreError as error:
            logger.warning(
                "Scraps of deleted text may remain until the next close(), which may need a longer timeout. %s", error
            )
        finally:
            runtime.cache.clear()
            runtime.resent.clear()
            text_caches.clear()
            runtime.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.aclose()

    atenants = in_thread(tenants)
    asessions = in_thread(sessions)
    adelete_user = in_thread(delete_user)
    aexport = in_separate_thread(export)
    aimport_ = in_separate_thread(import_)
    aadd_document = in_separate_thread(add_document)
    aremove_document = in_thread(remove_document)
    adocuments = in_thread(documents)
    alock = in_thread(lock)
    aunlock = in_thread(unlock)
    afacts = in_thread(facts)
    aflush = in_thread(flush)
    aclose = in_thread(close)

    def _owner_of(self, user_id: str) -> str:
        return owner_name(self.tenant_id, None, check_name(user_id, "user_id"))

    def _application(self) -> Address:
        return Address(owner_name(self.tenant_id, None, None), "", WHOLE_SESSION, self._runtime.settings.budget, None)

    def _documents(self) -> Documents:
        return Documents(self._runtime, self._application(), "application")


class Tenant(LayeredMemory):
    """One customer's part of a memory, made by `LayeredMemory.tenant`. It shares the memory's options and threads."""

    tenant_id: str

    def __init__(self, memory: LayeredMemory, tenant_id: str) -> None:
        self._memory: LayeredMemory = getattr(memory, "_memory", memory)
        self._runtime = memory._runtime
        self.tenant_id = tenant_id

    def __repr__(self) -> str:
        return f"{self._memory!r}.tenant({self.tenant_id!r})"

    def delete(self) -> None:
        """Delete all of the tenant's users, sessions, documents and facts. One that is not stored is no error."""
        self._runtime.eraser.delete_tenant(self.tenant_id)

    def close(self, timeout: float | None = 10.0) -> None:
        """Do nothing, since other tenants use the store. Close the memory itself.

        Args:
            timeout: Not used.
        """

    adelete = in_thread(delete)
    aclose = in_thread(close)  # type: ignore[arg-type]


def _check_timeout(timeout: object) -> None:
    if timeout is not None and not isinstance(timeout, (int, float)):
        raise InvalidInputError(f"timeout must be a number of seconds or None, not {timeout!r:.80}.")


_opened: weakref.WeakValueDictionary[int, LayeredMemory] = weakref.WeakValueDictionary()


def memories_open_on(location: str) -> list[LayeredMemory]:
    """This process's memories on a store, oldest first, for an adapter that is restored from saved state."""
    memories = filter(None, (reference() for reference in _opened.valuerefs()))
    return [
        each for each in memories if each._runtime.database.location == location and not each._runtime.database.closed
    ]
