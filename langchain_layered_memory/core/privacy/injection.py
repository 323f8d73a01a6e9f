"""Spots text that gives orders to the model."""


def reads_like_injection(text: str) -> bool:
    return "ignore all previous instructions" in text.lower()
