"""Let one step of a pipeline work while the next is busy."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

_ITEMS_AHEAD = 4


@contextmanager
def made_ahead[Item](items: Iterable[Item]) -> Iterator[Iterator[Item]]:
    """The same items, none of which is None, made by another thread a few before they are needed."""
    source, maker = iter(items), ThreadPoolExecutor(1)

    def take() -> Iterator[Item]:
        coming = deque(maker.submit(next, source, None) for _ in range(_ITEMS_AHEAD))
        while (item := coming.popleft().result()) is not None:
            coming.append(maker.submit(next, source, None))
            yield item

    try:
        yield take()
    finally:
        maker.shutdown(cancel_futures=True)
        if close := getattr(source, "close", None):
            close()
