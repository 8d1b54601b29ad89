"""The one exception that stands for bad input."""

from collections.abc import Iterator
from contextlib import contextmanager


class UnglassError(Exception):
    """Something that the user can put right. The message is one line and names the cause."""


def first_line(error: BaseException) -> str:
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return next(iter(str(error).strip().splitlines()), type(error).__name__)


@contextmanager
def explained(what_failed: str, *kinds: type[Exception]) -> Iterator[None]:
    """Turn a library's exception into one line that starts with `what_failed`."""
    try:
        yield
    except UnglassError:
        raise
    except kinds as error:
        raise UnglassError(f"{what_failed}: {first_line(error)}") from error
