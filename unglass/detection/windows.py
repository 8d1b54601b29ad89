"""Looking a bounded way ahead and behind in a stream."""

from collections import deque
from collections.abc import Iterable, Iterator


def windows[Item](items: Iterable[Item], reach: int) -> Iterator[tuple[list[Item], int]]:
    """For each item: those within `reach` of it, and its place among them."""
    held: deque[Item] = deque()
    place = 0
    for item in items:
        held.append(item)
        if len(held) - place > reach:
            yield list(held), place
            if place < reach:
                place += 1
            else:
                held.popleft()
    for last in range(place, len(held)):
        yield list(held)[max(0, last - reach) :], min(last, reach)
