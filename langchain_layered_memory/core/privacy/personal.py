"""Masks personal data."""

import re
from collections.abc import Collection

PERSONAL_KINDS = ("phone", "email", "card", "chinese_id")
_PATTERNS = (r"1[3-9]\d{9}", r"[\w.]{1,64}@[\w.]{3,99}", r"\d{16}", r"\d{17}[\dX]")


def mask_personal(text: str, kinds: Collection[str]) -> str:
    for kind, pattern in zip(PERSONAL_KINDS, _PATTERNS, strict=True):
        if kind in kinds:
            text = re.sub(rf"(?<!\d){pattern}(?!\d)", f"[{kind}]", text, flags=re.ASCII)
    return text
