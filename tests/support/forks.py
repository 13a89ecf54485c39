"""The `assay` command in a process of its own, forked from one that has made the imports, which take seconds."""

import contextlib
import multiprocessing
import os
import runpy
import subprocess
import sys

from core.settings import ROOT, settings

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["tests.support.preloaded"])


class Fork:
    """As much of `subprocess.Popen` as the tests need. The output is appended to the files `out` and `err`."""

    def __init__(self, arguments, folder, out, err, **variables):
        given = ([*map(str, arguments)], dict(os.environ) | variables, str(folder), str(out), str(err))
        self._process = _FORKS.Process(target=_run, args=given)
        # The process that forks is started by the first call, and must find this package.
        with contextlib.chdir(ROOT):
            self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout):
        self._process.join(timeout)
        if self.poll() is None:
            self._process.kill()
            raise subprocess.TimeoutExpired("assay", timeout)
        return self.poll()

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)


def _run(arguments, environment, folder, out, err):
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    settings.cache_clear()
    for number, path in ((1, out), (2, err)):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND), number)
    sys.argv = ["assay", *arguments]
    runpy.run_path(str(ROOT / "assay.py"), run_name="__main__")
