"""Masks API keys."""

import re

_KEY = re.compile(r"(?<![A-Za-z0-9])sk-[A-Za-z0-9_-]{20,}")


def mask_credentials(text: str) -> str:
    return _KEY.sub("[secret]", text)
