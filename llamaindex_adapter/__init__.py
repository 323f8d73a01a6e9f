"""Layered memory for LlamaIndex's chat engines and agents."""

from .buffer import LayeredMemoryBuffer

__all__ = ["LayeredMemoryBuffer"]
