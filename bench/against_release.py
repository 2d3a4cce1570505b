"""Times two builds of heddle side by side. Usage: against_release.py OLD_HEDDLE NEW_HEDDLE"""

import contextlib
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

ROUNDS = 9
RUNS = 50
TASKS = 3000
SETTLE_S = 0.2

Figures = dict[str, list[float]]


@contextlib.contextmanager
def daemon(program: str, role: str, folder: str, starts_ms: list[float]) -> Iterator[int]:
    command = [program, role, "--any-port", "--dir", folder, "--config", f"{folder}/heddle.toml"]
    Path(command[-1]).write_text('[manager]\nlisten = "127.0.0.1"\n' if role == "manager" else "")
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        try:
            assert process.stdout and process.stdout.readline().startswith(b"ready"), command
            starts_ms.append(1000 * (time.perf_counter() - began))
            yield process.pid
        finally:
            process.terminate()


def seconds_of(*command: str) -> float:
    began = time.perf_counter()
    subprocess.run(command, check=True)
    return time.perf_counter() - began


def memory_mb(pid: int, field: str) -> float:
    """Of the process and its children."""
    found = re.search(rf"^{field}: +(\d+)", Path(f"/proc/{pid}/smaps_rollup").read_text(), re.M)
    assert found, field
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return int(found[1]) * 1024 / 1e6 + sum(memory_mb(int(child), field) for child in children)


def measure(program: str, figures: Figures) -> None:
    for role in ("up", "manager"):
        with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
            with daemon(program, role, folder, figures[f"{role}: first start, ms"]):
                pass
            with daemon(program, role, folder, figures[f"{role}: later start, ms"]) as pid:
                time.sleep(SETTLE_S)
                for field in ("Rss", "Anonymous"):
                    figures[f"{role}: idle {field}, MB"].append(memory_mb(pid, field))
                if role == "manager":
                    continue
                run = (program, "--dir", folder, "run", "--memory", "64MiB")
                runs = [seconds_of(*run, "--", "true") for _ in range(RUNS)]
                figures["run -- true, ms"].append(1000 * statistics.median(runs))
                many = seconds_of(*run, "--count", str(TASKS), "--", "true")
                figures["tasks a second"].append(TASKS / many)


def main(old: str, new: str) -> None:
    sides: dict[str, Figures] = {old: defaultdict(list), new: defaultdict(list)}
    for _ in range(ROUNDS):
        for program, figures in sides.items():
            measure(program, figures)
    print(f"{'':32}{'old':>26}{'new':>26}  new / old")
    for what in sides[old]:
        both = [figures[what] for figures in sides.values()]
        cells = (f"{statistics.median(v):.1f} ({min(v):.1f} to {max(v):.1f})" for v in both)
        ratio = statistics.median(both[1]) / statistics.median(both[0])
        print(f"{what:32}{''.join(f'{cell:>26}' for cell in cells)}  {ratio:9.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
