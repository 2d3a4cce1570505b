"""Run commands and Python functions on a heddle cluster.

job = heddle.submit(["python", "train.py"], memory="4GiB")
job.wait(check=True)
print(job.logs().stdout)

with heddle.Executor(time_limit="1h") as pool:
    squares = list(pool.map(lambda x: x * x, range(10)))
"""

from .client import Client, Job, JobFailed, Status, Task, job, submit
from .document import Options
from .errors import HeddleError, HeddleWarning, RemoteTraceback, TaskDied, Unavailable, Unconfirmed
from .executor import Executor, Future
from .logs import Chunk, IncompleteLogs, Logs

__version__ = "0.1.0"

__all__ = [
    "Chunk",
    "Client",
    "Executor",
    "Future",
    "HeddleError",
    "HeddleWarning",
    "IncompleteLogs",
    "Job",
    "JobFailed",
    "Logs",
    "Options",
    "RemoteTraceback",
    "Status",
    "Task",
    "TaskDied",
    "Unavailable",
    "Unconfirmed",
    "job",
    "submit",
]
