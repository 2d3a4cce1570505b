"""A Spark job from HDFS to HDFS. It pauses after its shuffle, until its folder has a file `go`."""

import operator
import sys
import time
from pathlib import Path

from pyspark import SparkContext

folder = Path(sys.argv[1])
with SparkContext() as spark:
    words = spark.textFile("/tmp/secure/text", 2).flatMap(str.split)
    counts = words.map(lambda word: (word, 1)).reduceByKey(operator.add, 1)
    counts.count()
    (folder / "held").touch()
    while not (folder / "go").exists():
        time.sleep(0.05)
    lines = counts.mapPartitions(sorted).map(lambda pair: f"{pair[0]}\t{pair[1]}")
    lines.saveAsTextFile(f"/tmp/secure/{folder.name}")
