"""A Spark job of TASKS tasks that each use one second of CPU. Usage: burn.py TASKS MARKER"""

import sys
import time
from pathlib import Path

from pyspark import SparkContext


def burn(number: int, marker: str) -> int:
    Path(marker).touch()
    end = time.process_time() + 1
    while time.process_time() < end:
        sum(range(10_000))
    return number


if __name__ == "__main__":
    tasks, marker = int(sys.argv[1]), sys.argv[2]
    with SparkContext() as spark:
        total = spark.parallelize(range(tasks), tasks).map(lambda n: burn(n, marker)).sum()
    if total != sum(range(tasks)):
        sys.exit(f"wrong result: {total}")
