"""`LayeredMemoryBuffer`: a session behind LlamaIndex's `BaseMemory`.

LlamaIndex's callers differ in who sends the question and the system prompt, and show it only by how they call:

- `SimpleChatEngine` puts the question, and passes `get` the size of its own system prompt.
- The other engines call `get(input=question)`, send the question themselves, and put it afterwards.
- Agents put the question and call `get()`, then `get(input=question)` after each round of tools. They append
  the rounds to what they get and store them only at the end, so what they get must not change meanwhile.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, Self
from uuid import uuid4

from llama_index.core.base.llms.types import ChatMessage
from llama_index.core.llms import LLM
from llama_index.core.memory import BaseMemory
from pydantic import ConfigDict, PrivateAttr, SkipValidation
from workflows import Context as WorkflowContext
from workflows.errors import WorkflowRuntimeError

from langchain_layered_memory.core import content
from langchain_layered_memory.core.counting import MESSAGE_FRAMING
from langchain_layered_memory.core.errors import InvalidInputError
from langchain_layered_memory.core.memory import LayeredMemory
from langchain_layered_memory.core.messages import SYSTEM_ROLES, Message
from langchain_layered_memory.core.options import View, check_count, prompt_budget, resolve_budget
from langchain_layered_memory.core.prompt.context import Context
from langchain_layered_memory.core.prompt.request import Request
from langchain_layered_memory.core.session import Session
from langchain_layered_memory.core.settings import BudgetChoice
from langchain_layered_memory.core.state.records import Part

from .restoring import Verbatim, from_message, from_part
from .storing import plain_text, to_core


class LayeredMemoryBuffer(BaseMemory):
    """One session of a `LayeredMemory`, for any chat engine or agent.

    Args:
        reserve_tokens: Room for what a memory is not shown: retrieved context, an agent's system prompt and tools.
        view: This agent's part of a shared session.
        budget: Replaces the memory's own `budget`.
        on_context: Called with each `Context`, whose report says what the prompt holds and why.
    """

    model_config = ConfigDict(arbitrary_types_allowed=True)

    memory: LayeredMemory
    session_id: str
    user_id: str | None
    reserve_tokens: int
    view: SkipValidation[View | None]
    budget: SkipValidation[BudgetChoice | None]
    on_context: Callable[[Context], object] | None

    # Fingerprints of the question under way: one that prompts must hold, and one that an engine sends itself.
    _carried: int | None = PrivateAttr(None)
    _sent_apart: int | None = PrivateAttr(None)
    _marks_cache: bool = PrivateAttr(False)
    _resent: dict[tuple[str, str], Message] = PrivateAttr(default_factory=dict)

    def __init__(
        self,
        memory: LayeredMemory,
        session_id: str,
        user_id: str | None = None,
        *,
        reserve_tokens: int = 0,
        view: View | None = None,
        budget: BudgetChoice | None = None,
        on_context: Callable[[Context], object] | None = None,
    ) -> None:
        _check_memory(memory).session(session_id, user_id, view=view)
        if budget is not None and not callable(budget):
            resolve_budget(budget)
        if on_context is not None and not callable(on_context):
            raise InvalidInputError("on_context must be a function that takes a Context.")
        super().__init__(  # type: ignore[call-arg]
            memory=memory,
            session_id=session_id,
            user_id=user_id,
            reserve_tokens=check_count(reserve_tokens, "reserve_tokens", 0),
            view=view,
            budget=budget,
            on_context=on_context,
        )

    @classmethod
    def class_name(cls) -> str:
        return "LayeredMemoryBuffer"

    @classmethod
    def from_defaults(
        cls,
        chat_history: list[ChatMessage] | None = None,
        llm: LLM | None = None,
        *,
        token_limit: int | None = None,
        tokenizer_fn: Callable[[str], Sequence[Any]] | None = None,
        memory: LayeredMemory | None = None,
        session_id: str | None = None,
        chat_store_key: str | None = None,
        user_id: str | None = None,
        reserve_tokens: int = 0,
        view: View | None = None,
        budget: BudgetChoice | None = None,
        on_context: Callable[[Context], object] | None = None,
        **kwargs: Any,
    ) -> Self:
        """Takes the arguments of the built-in memories.

        Without `memory` the buffer gets one of its own, in RAM, whose summaries `llm` writes. Without a session
        id it gets a new session. The budget is `token_limit`, or else follows from the window of `llm`.
        """
        if kwargs:
            raise InvalidInputError(
                f"from_defaults does not take {', '.join(kwargs)}. "
                'For storage and other options pass memory=LayeredMemory("memory.db", ...).'
            )
        if llm is not None and not isinstance(llm, LLM):
            raise InvalidInputError(f"llm must be a LlamaIndex LLM, not {type(llm).__name__}.")
        if token_limit is not None:
            check_count(token_limit, "token_limit")
        if memory is None:
            memory = _own_memory(token_limit or _limit_of(llm), llm, tokenizer_fn)
        elif tokenizer_fn is not None:
            raise InvalidInputError("A LayeredMemory counts for all its sessions: give it token_counter= instead.")
        named = next((name for name in (session_id, chat_store_key) if name is not None), uuid4().hex)
        buffer = cls(
            memory, named, user_id, reserve_tokens=reserve_tokens, view=view, budget=budget, on_context=on_context
        )
        limit = token_limit or min(buffer.token_limit, _limit_of(llm) or buffer.token_limit)
        if limit != buffer.token_limit:
            buffer.view = replace(view or View(), max_prompt_tokens=limit)
        buffer._marks_cache = llm is not None and llm.class_name() == "Anthropic_LLM"
        if chat_history is not None:
            buffer.set(chat_history)
        return buffer

    @property
    def session(self) -> Session:
        """For `lock`, `recall`, `add_document` and the rest."""
        return self.memory.session(self.session_id, self.user_id, view=self.view)

    @property
    def token_limit(self) -> int:
        return (self.view and self.view.max_prompt_tokens) or self.memory.runtime.settings.max_prompt_tokens

    def tokenizer_fn(self, text: str) -> Sequence[int]:
        """`SimpleChatEngine` measures its system prompt by the length of this."""
        return range(self.memory.runtime.settings.count_fixed(text))

    def get(self, input: str | None = None, initial_token_count: int | None = None, **kwargs: Any) -> list[ChatMessage]:
        """The messages to send. A question in `input` that was not `put` guides recall and is left to the caller."""
        if input is not None and not isinstance(input, str):
            raise InvalidInputError(f"input must be the question as text, not {type(input).__name__}.")
        taken = check_count(initial_token_count or 0, "initial_token_count", 0)
        apart = input is not None and _mark(input) != self._carried
        context = self.session.assemble(
            Request(
                question=(input or " ") if apart else None,
                question_apart=apart,
                hold=not apart and initial_token_count is None,
                system="" if apart or taken else None,
                reserve_tokens=self.reserve_tokens + (taken and taken + MESSAGE_FRAMING),
                budget=self.budget,
            )
        )
        if self.on_context:
            self.on_context(context)
        parts = context.parts
        asked = next((index for index in reversed(range(len(parts))) if parts[index].data["role"] == "user"), None)
        if input is not None and apart:
            self._carried, self._sent_apart = None, _mark(input)
            return self._to_send(parts[:asked] if input.strip() else parts, context.stable_parts, Verbatim)
        if initial_token_count is None:
            question = parts[asked].message if asked is not None and _is_open(parts[-1]) else None
            self._carried = _mark(question.text) if question else self._carried
            if parts and parts[0].data["role"] in SYSTEM_ROLES and _in_workflow():
                return _without_system(self._to_send(parts, context.stable_parts, ChatMessage))
        return self._to_send(parts, context.stable_parts, ChatMessage)

    def get_all(self) -> list[ChatMessage]:
        """The whole transcript."""
        return [from_message(message) for message in self.session.stored()]

    def put(self, message: ChatMessage) -> None:
        self.put_messages([message])

    def put_messages(self, messages: list[ChatMessage]) -> None:
        """All are stored, or none."""
        converted = [to_core(message) for message in _listed(messages)]
        self.session.add(converted)
        for message in converted:
            if message.role == "user":
                mark = _mark(message.text)
                self._carried, self._sent_apart = None if mark == self._sent_apart else mark, None
            elif message.ends_turn:
                self._carried = None

    def set(self, messages: list[ChatMessage]) -> None:
        """Line the transcript up with the caller's history. Nothing is deleted, and `[]` changes nothing."""
        # Callers resend the whole history on every turn, so its plain messages are converted once.
        known, resent, converted = self._resent, {}, []
        for message in _listed(messages):
            if key := plain_text(message):
                resent[key] = known.get(key) or to_core(message)
            converted.append(resent[key] if key else to_core(message))
        self.session.sync(converted)
        self._resent, self._carried = resent, None

    def reset(self) -> None:
        """Start afresh. The conversation is set aside; `session.clear()` deletes it."""
        self.session.reset()
        self._resent, self._carried = {}, None

    def _to_send(self, parts: list[Part], stable: int, kind: type[ChatMessage]) -> list[ChatMessage]:
        messages = [from_part(part, kind) for part in parts]
        if self._marks_cache and 0 < stable <= len(messages):
            messages[stable - 1].additional_kwargs.setdefault("cache_control", {"type": "ephemeral"})
        return messages


def _check_memory(memory: object) -> LayeredMemory:
    if not isinstance(memory, LayeredMemory):
        raise InvalidInputError(f'memory must be a LayeredMemory("memory.db"), not {type(memory).__name__}.')
    return memory


def _own_memory(
    limit: int | None, llm: LLM | None, tokenizer_fn: Callable[[str], Sequence[Any]] | None
) -> LayeredMemory:
    options: dict[str, Any] = {"max_prompt_tokens": limit} if limit else {}
    if tokenizer_fn is not None:
        options["token_counter"] = lambda text: len(tokenizer_fn(text))
    return LayeredMemory(":memory:", llm=llm, **options)


def _limit_of(llm: LLM | None) -> int | None:
    if llm is None or (metadata := llm.metadata).context_window < 1:
        return None
    # Integrations give -1, or the whole window, where the output has no limit.
    output = metadata.num_output if 0 < metadata.num_output < metadata.context_window else 0
    return prompt_budget(metadata.context_window, output)


def _listed(messages: Iterable[ChatMessage]) -> Iterable[ChatMessage]:
    if isinstance(messages, (ChatMessage, str)) or not isinstance(messages, Iterable):
        raise InvalidInputError(f"Expected a list of ChatMessage, not {type(messages).__name__}.")
    return messages


def _mark(question: str) -> int:
    return content.fingerprint("".join(question.split()))


def _is_open(last: Part) -> bool:
    return last.data["role"] in ("user", "tool")


def _in_workflow() -> bool:
    try:
        WorkflowContext.get_step_context()
    except WorkflowRuntimeError:
        return False
    return True


def _without_system(messages: list[ChatMessage]) -> list[ChatMessage]:
    """An agent may put its own system message in front, or drop ours. As the user's first words it always arrives."""
    system, *rest = messages
    if not rest:
        return messages
    first = rest[0]
    if len(first.blocks) == 1 and first.content:
        first.content = f"{system.content}\n\n{first.content}"
    else:
        first.blocks[:0] = system.blocks
    return rest
