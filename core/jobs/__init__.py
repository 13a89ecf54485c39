"""Runs long work as jobs. A job is a row in our tables; the DBOS queue only decides which process runs it.

A package describes a `JobKind`, `core.runtime` lists it, and `submit` queues one inside the caller's transaction. A job
may be run again after a crash, so it must do only what has no stored trace yet.
"""

from core.jobs.admission import admit, check_still_admitted
from core.jobs.attempts import Interrupted, Running
from core.jobs.child import serve_parent
from core.jobs.engine import abandon, finish_here, serving, start, stop
from core.jobs.job import ACTIVE, Job
from core.jobs.kinds import JobKind, Lane, chore, define, register
from core.jobs.records import active, cancel, get, latest, submit, wait
from core.jobs.recovery import tidy
from core.jobs.workers import Worker, WorkerKind, workers
