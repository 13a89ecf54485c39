import subprocess
import sys

import pytest

from core import jobs
from core.jobs import records
from core.settings import ROOT
from core.store.database import writing

SERVER = """
import os
from core import jobs
jobs.define("deadly", lambda job: os._exit(9))
jobs.start("server")
jobs.wait(1)
jobs.stop()
"""


@pytest.mark.sqlite
def test_a_job_that_kills_its_process_every_time_ends_as_failed():
    with writing() as session:
        job_id = jobs.submit(session, "deadly")
    exits = [subprocess.run([sys.executable, "-c", SERVER], cwd=ROOT, timeout=120).returncode for _ in range(6)]
    assert exits == [9] * records.MOST_CRASHES + [0]
    assert jobs.get(job_id).error.code == "process_keeps_dying"
