"""Times the Python package from submission to result, on the cluster that it finds."""

import statistics
import time
from collections.abc import Callable

import heddle


def report(what: str, runs: int, work: Callable[[], object]) -> None:
    seconds = []
    for _ in range(runs):
        began = time.perf_counter()
        work()
        seconds.append(time.perf_counter() - began)
    print(f"{what}: {statistics.median(seconds) * 1000:.1f} ms, the median of {runs}", flush=True)


with heddle.Executor(memory="128MiB") as pool:

    def squares(chunksize: int) -> None:
        results = pool.map(lambda x: x * x, range(1000), chunksize=chunksize)
        assert list(results) == [x * x for x in range(1000)]

    report("a job of `true`", 21, lambda: heddle.submit(["true"]).wait(check=True))
    report("one call", 21, lambda: pool.submit(lambda: 1).result())
    report("map of 1,000, chunksize=100", 3, lambda: squares(100))
    report("map of 1,000", 1, lambda: squares(1))
