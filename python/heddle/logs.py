"""Pages of logs, as text, with an account of what they lack."""

import codecs
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal

from .errors import HeddleError
from .values import Json, from_json

WHY_DROPPED = "since logs are capped at max_log_size and max_total_log_size, or the disk was full"


@dataclass(frozen=True)
class Chunk:
    """A piece of one attempt's output. It need not end with a line."""

    group: str
    index: int
    attempt: int
    stream: Literal["stdout", "stderr"]
    data: bytes = field(repr=False)
    text: str  # As UTF-8. A character that is split between chunks is in the later one.


@dataclass(frozen=True)
class Logs:
    """Output, by task and then by attempt. `missing` says what it lacks, if anything."""

    stdout_bytes: bytes
    stderr_bytes: bytes
    missing: tuple[str, ...]

    @property
    def stdout(self) -> str:
        return self.stdout_bytes.decode(errors="replace")

    @property
    def stderr(self) -> str:
        return self.stderr_bytes.decode(errors="replace")


class IncompleteLogs(HeddleError):
    """Some of the output that was asked for is gone, or out of reach."""


def chunks_in(pages: Iterable[Json], missing: list[str]) -> Iterator[Chunk]:
    """Adds a sentence to `missing` for each gap."""
    new_decoder = codecs.getincrementaldecoder("utf-8")
    decoders: dict[object, codecs.IncrementalDecoder] = defaultdict(lambda: new_decoder("replace"))
    for page in pages:
        missing += gaps_in(page)
        for chunk in page["chunks"]:
            source = chunk["group"], chunk["index"], chunk["attempt"], chunk["stream"]
            if data := from_json(chunk.get("data") or ""):
                yield Chunk(*source, data, decoders[source].decode(data))


def gather(pages: Iterable[Json]) -> Logs:
    missing: list[str] = []
    chunks = sorted(chunks_in(pages, missing), key=lambda one: (one.group, one.index, one.attempt))
    return Logs(
        b"".join(chunk.data for chunk in chunks if chunk.stream == "stdout"),
        b"".join(chunk.data for chunk in chunks if chunk.stream == "stderr"),
        tuple(missing),
    )


def gaps_in(page: Json) -> Iterator[str]:
    for chunk in page["chunks"]:
        if dropped := chunk["dropped_bytes"]:
            yield f"{dropped} bytes of {_task(chunk)}'s {chunk['stream']} are gone, {WHY_DROPPED}"
    for attempt in page["cut_short"]:
        yield f"the latest output of {_task(attempt)} is gone, {WHY_DROPPED}"
    for attempt in page["unreachable"]:
        where = f"at {attempt['url']}" if attempt["url"] else "which cannot be reached"
        yield f"the output of {_task(attempt)} is on node {attempt['node']}, {where}"


def incomplete(job: str, missing: Iterable[str]) -> IncompleteLogs:
    first, *others = missing
    return IncompleteLogs(
        f"{first} (and {len(others)} more such gaps)" if others else first,
        "pass partial=True to read what there is",
        code="incomplete",
        place=f"job {job}",
    )


def _task(attempt: Json) -> str:
    return f"task {attempt['group']}.{attempt['index']}"
