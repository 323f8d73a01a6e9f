"""A turn through each adapter, beside the framework's own cost of the same turn.

The framework's own cost is that of its plainest memory, a list in RAM, holding as many messages as our prompt does.
An agent's state keeps the whole thread either way, so there it is the agent with a middleware that only slices.
"""

import warnings
from statistics import median

from langchain.agents import create_agent
from langchain.agents.middleware import AgentMiddleware
from langchain_core.chat_history import InMemoryChatMessageHistory
from langchain_core.messages import convert_to_messages
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables.history import RunnableWithMessageHistory
from langgraph.checkpoint.memory import InMemorySaver
from llama_index.core.chat_engine import SimpleChatEngine
from llama_index.core.llms import ChatMessage, ChatResponse, MockLLM
from llama_index.core.memory import BaseMemory

from langchain_layered_memory import (
    LayeredChatMessageHistory,
    LayeredMemory,
    LayeredMemoryMiddleware,
    RunnableWithLayeredMemory,
)
from llamaindex_adapter import LayeredMemoryBuffer

from .models import InstantChat
from .talk import BUDGET, time_turns

CONFIG = {"configurable": {"session_id": "s", "thread_id": "s"}}
KEYS = {"input_messages_key": "input", "history_messages_key": "history"}
PROMPT = ChatPromptTemplate([("system", "You are helpful."), ("placeholder", "{history}"), ("human", "{input}")])


class SlidingHistory(InMemoryChatMessageHistory):
    def add_messages(self, messages):
        self.messages = [*self.messages[len(messages) :], *messages]

    async def aadd_messages(self, messages):
        self.add_messages(messages)


class SlidingBuffer(BaseMemory):
    held: list

    def get(self, input=None, **kwargs):
        return list(self.held)

    def put(self, message):
        self.held = [*self.held[1:], message]

    def get_all(self):
        return self.held

    def set(self, messages):
        self.held = messages

    def reset(self):
        self.held = []

    @classmethod
    def from_defaults(cls):
        return cls(held=[])


class Slicing(AgentMiddleware):
    def __init__(self, size):
        self.size = size

    def wrap_model_call(self, request, handler):
        return handler(request.override(messages=request.messages[-self.size :]))

    async def awrap_model_call(self, request, handler):
        return await self.wrap_model_call(request, handler)


class InstantLLM(MockLLM):
    reply: str = ""

    def chat(self, messages, **kwargs):
        return ChatResponse(message=ChatMessage(role="assistant", content=self.reply))

    async def achat(self, messages, **kwargs):
        return self.chat(messages)


def _turns(model, call, acall):
    def turn(question, reply):
        model.reply = reply
        call(question)

    async def aturn(question, reply):
        model.reply = reply
        await acall(question)

    return {"sync": turn, "async": aturn}


def _chain(wrap):
    model = InstantChat()
    with warnings.catch_warnings(action="ignore"):  # RunnableWithMessageHistory is deprecated.
        chain = wrap(PROMPT | model)
    return _turns(model, lambda q: chain.invoke({"input": q}, CONFIG), lambda q: chain.ainvoke({"input": q}, CONFIG))


def _with_history(history):
    return _chain(lambda chain: RunnableWithMessageHistory(chain, lambda session_id: history, **KEYS))


def _agent(middleware, history):
    model = InstantChat()
    agent = create_agent(model, middleware=[middleware], checkpointer=InMemorySaver())
    agent.update_state(CONFIG, {"messages": history})
    return _turns(
        model, lambda q: agent.invoke({"messages": q}, CONFIG), lambda q: agent.ainvoke({"messages": q}, CONFIG)
    )


def _engine(buffer):
    llm = InstantLLM()
    engine = SimpleChatEngine.from_defaults(llm=llm, memory=buffer)
    return _turns(llm, engine.chat, engine.achat)


def _interfaces(history, size):
    """For each: the turns through a memory of ours, and through the framework alone."""
    recent = history[-size:]

    def plain_chain():
        return _with_history(SlidingHistory(messages=convert_to_messages(recent)))

    return {
        "history": (lambda memory: _with_history(LayeredChatMessageHistory(memory, "s")), plain_chain),
        "runnable": (
            lambda memory: _chain(lambda chain: RunnableWithLayeredMemory(chain, memory, **KEYS)),
            plain_chain,
        ),
        "middleware": (
            lambda memory: _agent(LayeredMemoryMiddleware(memory), history),
            lambda: _agent(Slicing(size), history),
        ),
        "middleware with prune": (
            lambda memory: _agent(LayeredMemoryMiddleware(memory, prune=True), history),
            lambda: _agent(Slicing(size), recent),
        ),
        "buffer": (
            lambda memory: _engine(LayeredMemoryBuffer(memory, "s")),
            lambda: _engine(SlidingBuffer(held=[ChatMessage(**message) for message in recent])),
        ),
    }


def compare(history, pairs, folder):
    with LayeredMemory(":memory:", max_prompt_tokens=BUDGET) as memory:
        chat, sizes = memory.session("s"), []
        chat.add(history)
        for question, reply in pairs:
            chat.add([{"role": "user", "content": question}, {"role": "assistant", "content": reply}])
            sizes.append(len(chat.context().messages))
    for name, (ours, theirs) in _interfaces(history, int(median(sizes))).items():
        # Each turn of an agent copies its whole thread, so it gets fewer; with prune its thread must not outgrow ours.
        some = pairs[:40] if name.startswith("middleware") else pairs
        for mode in ("sync", "async"):
            with LayeredMemory(folder / f"{name} {mode}.db", max_prompt_tokens=BUDGET) as memory:
                if not name.startswith("middleware"):
                    memory.session("s").add(history)
                taken = median(time_turns(ours(memory)[mode], some))
            yield f"{name}, {mode}", taken, median(time_turns(theirs()[mode], some))
