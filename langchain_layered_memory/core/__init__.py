"""The memory itself. Nothing here imports LangChain or LlamaIndex."""
