"""Memory for LangChain and LlamaIndex that stays within its token budget.

Names are imported on first use, so the core loads neither framework.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .core.errors import BudgetError as BudgetError
    from .core.errors import InvalidInputError as InvalidInputError
    from .core.errors import LayeredMemoryError as LayeredMemoryError
    from .core.errors import StoreError as StoreError
    from .core.facts.fact import Fact as Fact
    from .core.memory import LayeredMemory as LayeredMemory
    from .core.options import Budget as Budget
    from .core.options import FactOptions as FactOptions
    from .core.options import PrivacyOptions as PrivacyOptions
    from .core.options import RecallOptions as RecallOptions
    from .core.options import StorageOptions as StorageOptions
    from .core.options import SummaryOptions as SummaryOptions
    from .core.options import View as View
    from .core.options import prompt_budget as prompt_budget
    from .core.prompt.context import Context as Context
    from .core.session import Session as Session
    from .core.usage import Usage as Usage
    from .evaluation.prices import Prices as Prices
    from .evaluation.replaying import replay as replay
    from .evaluation.results import Replay as Replay
    from .evaluation.sample import sample_conversation as sample_conversation
    from .history import LayeredChatMessageHistory as LayeredChatMessageHistory
    from .middleware import LayeredMemoryMiddleware as LayeredMemoryMiddleware
    from .retriever import LayeredMemoryRetriever as LayeredMemoryRetriever
    from .runnable import RunnableWithLayeredMemory as RunnableWithLayeredMemory
    from .tools import create_memory_tools as create_memory_tools

_NAMES_BY_MODULE = {
    "core.errors": "BudgetError InvalidInputError LayeredMemoryError StoreError",
    "core.facts.fact": "Fact",
    "core.memory": "LayeredMemory",
    "core.options": "Budget FactOptions PrivacyOptions RecallOptions StorageOptions SummaryOptions View prompt_budget",
    "core.prompt.context": "Context",
    "core.session": "Session",
    "core.usage": "Usage",
    "evaluation.prices": "Prices",
    "evaluation.replaying": "replay",
    "evaluation.results": "Replay",
    "evaluation.sample": "sample_conversation",
    "history": "LayeredChatMessageHistory",
    "middleware": "LayeredMemoryMiddleware",
    "retriever": "LayeredMemoryRetriever",
    "runnable": "RunnableWithLayeredMemory",
    "tools": "create_memory_tools",
}
_MODULES = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names.split()}

if not TYPE_CHECKING:
    # The middleware needs an extra, and `import *` must work without it.
    __all__ = sorted(_MODULES.keys() - {"LayeredMemoryMiddleware"})

    def __getattr__(name: str) -> Any:
        if name not in _MODULES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f".{_MODULES[name]}", __name__), name)

    def __dir__() -> list[str]:
        return __all__
