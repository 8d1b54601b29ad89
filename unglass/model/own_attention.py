"""A user's attention module, in place of our reading of frame-aware attention."""

import os
from pkgutil import resolve_name
from typing import Any

from unglass.runtime.errors import UnglassError, explained

PERMISSION = "UNGLASS_ATTENTION"


def own_attention(name: str) -> Any:
    """`name` is `module:Class`. A checkpoint can name any code, so it runs only if the user names it too."""
    if os.environ.get(PERMISSION) != name:
        raise UnglassError(f"this model runs the Python code {name!r}; if you trust it, set {PERMISSION} to that name")
    with explained(f"cannot import {name}; is its folder on PYTHONPATH?", ImportError, AttributeError, ValueError):
        return resolve_name(name)
