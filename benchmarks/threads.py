"""A thousand calls of one `Remover` from four threads. Exits with 1 if a result differs or memory grows."""

import sys
import time
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil

import unglass
from unglass.training.sample import sample_pair

THREADS, ROUNDS, CALLS_A_ROUND = 4, 10, 100
MAX_GROWTH = 1.05  # from the second round, when every thread has its buffers, to the last


def main() -> None:
    views, remover = [np.asarray(view.pixels) for view in sample_pair().views], unglass.Remover()
    jobs = [(*views, None), (*views[::-1], None), (*views, unglass.Pose((1, 0, 0))), (views[0], None, None)]

    def checksum(number: int) -> int:
        return zlib.crc32(remover.remove(*jobs[number % len(jobs)]).array)

    alone, megabytes, wrong = [checksum(number) for number in range(len(jobs))], [], 0
    assert len(set(alone)) == len(jobs)
    start = time.perf_counter()
    with ThreadPoolExecutor(THREADS) as pool:
        for _ in range(ROUNDS):
            found = pool.map(checksum, range(CALLS_A_ROUND))
            wrong += sum(value != alone[number % len(jobs)] for number, value in enumerate(found))
            megabytes.append(round(psutil.Process().memory_info().rss / 1e6))
    calls = ROUNDS * CALLS_A_ROUND
    print(f"{wrong} of {calls} results differ; {calls / (time.perf_counter() - start):.1f} calls a second")
    print(f"MB after each {CALLS_A_ROUND} calls:", *megabytes)
    sys.exit(bool(wrong) or megabytes[-1] > MAX_GROWTH * megabytes[1])


if __name__ == "__main__":
    main()
