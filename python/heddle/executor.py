"""A `concurrent.futures.Executor` that runs each call as a job."""

import asyncio
import concurrent.futures
import functools
import itertools
import queue
import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from types import TracebackType
from typing import Any, ParamSpec, TypeVar, Unpack

from . import link
from .call import Call, Outcome
from .client import Client, Job
from .document import Options
from .errors import HeddleWarning
from .values import StrPath

P = ParamSpec("P")
T = TypeVar("T")


class Future(concurrent.futures.Future[T]):
    """It is pending until its task is handed the call, so one that is cancelled has never run."""

    def __init__(self) -> None:
        super().__init__()
        #: Its job, once that has been submitted. To stop a call that runs, cancel this.
        self.job: Job | None = None
        self._is_unwanted = asyncio.Event()
        self._deciding = threading.Lock()
        self._may_run: bool | None = None

    def cancel(self) -> bool:
        if not super().cancel():
            return False
        self._begin()  # Only this tells wait() and as_completed().
        self._withdraw()
        return True

    def _begin(self) -> bool:
        with self._deciding:
            if self._may_run is None:
                self._may_run = self.set_running_or_notify_cancel()
            return self._may_run

    def _withdraw(self) -> None:
        link.loop().call_soon_threadsafe(self._is_unwanted.set)


class Executor(concurrent.futures.Executor):
    """Runs each call as a job of one task, with the given keys, such as memory="4GiB".

    At most `max_workers` jobs are in the cluster at once, and each holds a connection. Other calls
    wait here. `python` must be on the nodes, have cloudpickle, and be of this one's minor version.
    """

    def __init__(
        self,
        max_workers: int = 256,
        *,
        client: Client | None = None,
        python: StrPath = sys.executable,
        **options: Unpack[Options],
    ):
        if max_workers < 1:
            raise ValueError("max_workers must be at least 1")
        self._max_workers = max_workers
        self._client = client or Client()
        self._python = python
        self._options = options
        # For the background loop alone:
        self._waiting: deque[tuple[Future[Any], Call]] = deque()
        self._workers: set[asyncio.Task[None]] = set()
        self._warnings: set[str] = set()
        # Unpickling and callbacks are the user's code, which must not hold up the loop.
        self._deliveries: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._changed = threading.Condition()
        self._unsettled: dict[Future[Any], None] = {}  # An ordered set.
        self._is_delivering = False
        self._is_shut_down = False

    def submit(self, fn: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> Future[T]:
        """Pickles the call at once, and raises if it cannot."""
        call = Call(self._client._link, self._python, self._options, _name(fn), (fn, args, kwargs))
        future: Future[T] = Future()
        with self._changed:
            if self._is_shut_down:
                raise RuntimeError("cannot schedule new futures after shutdown")
            if not self._is_delivering:
                # It is no daemon, so the program waits for its calls before it exits.
                threading.Thread(target=self._deliver, name="heddle results", daemon=False).start()
                self._is_delivering = True
            self._unsettled[future] = None
            link.loop().call_soon_threadsafe(self._enqueue, future, call)
        return future

    def map(
        self,
        fn: Callable[..., T],
        *iterables: Iterable[Any],
        timeout: float | None = None,
        chunksize: int = 1,
        **later_keywords: Any,  # Python 3.14 adds `buffersize`.
    ) -> Iterator[T]:
        """Each job takes `chunksize` items, which spares short calls the start of a Python."""
        if chunksize < 1:
            raise ValueError("chunksize must be at least 1")

        def each(chunk: list[tuple[Any, ...]]) -> list[T]:
            return [fn(*args) for args in chunk]

        each.__name__ = _name(fn)
        items = zip(*iterables, strict=False)
        chunks = iter(lambda: list(itertools.islice(items, chunksize)), [])
        results = super().map(each, chunks, timeout=timeout, **later_keywords)
        return (result for chunk in results for result in chunk)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """`cancel_futures` spares the calls that run. Ctrl-C during the wait cancels them too."""
        with self._changed:
            self._is_shut_down = True
            futures = list(self._unsettled)
        if cancel_futures:
            for future in reversed(futures):  # No later one may take the room of an earlier one.
                future.cancel()
        if wait:
            try:
                self._wait()
            except KeyboardInterrupt:
                self._abort()
                raise

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if isinstance(error, KeyboardInterrupt):
            self._abort()
        else:
            self.shutdown()

    def _wait(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: not self._unsettled)

    def _abort(self) -> None:
        self.shutdown(wait=False, cancel_futures=True)
        with self._changed:
            for future in self._unsettled:
                future._withdraw()
        self._wait()

    def _enqueue(self, future: Future[Any], call: Call) -> None:
        self._waiting.append((future, call))
        if len(self._workers) < self._max_workers:
            self._workers.add(asyncio.create_task(self._work()))

    async def _work(self) -> None:
        while self._waiting:
            future, call = self._waiting.popleft()
            try:
                ending = None if future.cancelled() else await self._run(future, call)
            except Exception as error:
                ending = error.with_traceback(None)
            self._deliveries.put(functools.partial(self._settle, future, ending))
        self._workers -= {asyncio.current_task()}

    async def _run(self, future: Future[Any], call: Call) -> Outcome | Exception:
        for warning in await call.submit():
            if warning not in self._warnings:
                self._warnings.add(warning)
                self._deliveries.put(functools.partial(_warn, f"job {call.job}: {warning}"))
        future.job = self._client.job(call.job)
        following = asyncio.create_task(call.follow(future._begin))
        unwanted = asyncio.create_task(future._is_unwanted.wait())
        await asyncio.wait([following, unwanted], return_when=asyncio.FIRST_COMPLETED)
        unwanted.cancel()
        return await call.cancel() if following.cancel() else following.result()

    def _deliver(self) -> None:
        while True:
            self._deliveries.get()()
            with self._changed:
                if not self._unsettled:
                    self._is_delivering = False
                    self._changed.notify_all()
                    return

    def _settle(self, future: Future[Any], ending: Outcome | Exception | None) -> None:
        if ending is not None and future._begin():
            try:
                if isinstance(ending, Exception):
                    raise ending
                result = ending.value()
            except BaseException as error:
                future.set_exception(error.with_traceback(None))
            else:
                future.set_result(result)
        with self._changed:
            del self._unsettled[future]


def _name(function: object) -> str:
    name = getattr(function, "__name__", type(function).__name__)
    return str(name).strip("<>")[:48] or "call"


def _warn(message: str) -> None:
    try:
        warnings.warn(message, HeddleWarning, stacklevel=1)
    except HeddleWarning:  # A filter has made it an error, but nobody is here to catch it.
        print(message, file=sys.stderr)
