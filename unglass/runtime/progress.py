"""How long jobs tell their caller where they are."""

from collections.abc import Callable

Report = Callable[[str, int, int], None]  # what is being done, parts finished, parts in all


def silent(what: str, done: int, total: int) -> None:
    """The report for callers who want none."""
