"""`python -m benchmarks.idle [COMMAND...]`: what ten idle tabs on the Tasks page cost the server.

A tab is a websocket that asks for the runs that the page's timers would. COMMAND is an installed `assay`, by default
the checkout's. Linux only, for the server's CPU time and memory.
"""

import asyncio
import json
import os
import socket
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import aiohttp
from streamlit.proto.BackMsg_pb2 import BackMsg
from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

from benchmarks import endpoint, runner

TABS, SECONDS, HOUR = 10, 30, 3600


class Tab:
    def __init__(self, line: aiohttp.ClientWebSocketResponse) -> None:
        self._line, self._page, self._busy = line, "", asyncio.Lock()
        #: Each timer's seconds, by its fragment.
        self.timers: dict[str, float] = {}

    async def run(self, fragment: str = "") -> None:
        asked = BackMsg()
        asked.rerun_script.page_name, asked.rerun_script.page_script_hash = "tasks", self._page
        asked.rerun_script.fragment_id, asked.rerun_script.is_auto_rerun = fragment, bool(fragment)
        async with self._busy:
            await self._line.send_bytes(asked.SerializeToString())
            while True:
                message = ForwardMsg.FromString(await self._line.receive_bytes())
                self._page = message.navigation.page_script_hash or self._page
                if message.HasField("auto_rerun"):
                    self.timers[message.auto_rerun.fragment_id] = message.auto_rerun.interval
                if message.HasField("script_finished") and message.script_finished != message.FINISHED_EARLY_FOR_RERUN:
                    return

    async def idle(self, seconds: float, waiting: bool = True) -> None:
        async def timer(fragment: str, interval: float) -> None:
            for _ in range(int(seconds / interval)):
                await asyncio.gather(asyncio.sleep(interval * waiting), self.run(fragment))

        await asyncio.gather(*(timer(*each) for each in self.timers.items()))


def _cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def _megabytes(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20


async def _share(pid: int, tabs: Sequence[Tab]) -> str:
    began, before = time.monotonic(), _cpu_seconds(pid)
    await asyncio.gather(asyncio.sleep(SECONDS), *(tab.idle(SECONDS) for tab in tabs))
    return f"{(_cpu_seconds(pid) - before) / (time.monotonic() - began):.1%} of a core"


async def _measure(pid: int, port: int, folder: Path, url: str) -> None:
    async with aiohttp.ClientSession(f"http://127.0.0.1:{port}") as session:
        while True:
            with suppress(aiohttp.ClientError):
                if (await session.get("/_stcore/health")).ok:
                    break
            await asyncio.sleep(0.5)
        print(f"no tab: {await _share(pid, [])}")
        tabs = [Tab(await session.ws_connect("/_stcore/stream")) for _ in range(TABS)]
        for tab in tabs:
            await tab.run()
        print(f"{TABS} tabs, timers in each {len(tabs[0].timers)}: {await _share(pid, tabs)}")
        memory = [_megabytes(pid)]
        for _ in range(4):
            await asyncio.gather(*(tab.idle(HOUR / 4, waiting=False) for tab in tabs))
            memory.append(_megabytes(pid))
        print("MB at the start and after each quarter of an hour's runs:", ", ".join(f"{each:.0f}" for each in memory))

        command = runner.assay_run(folder, url, 2000, 200, 8, judged=False)
        started = await asyncio.to_thread(runner.measure, [*command, "--detach"], folder)
        await asyncio.sleep(3)
        for tab in tabs:
            await tab.run()
        print(f"{TABS} tabs and a running task: {await _share(pid, tabs)}")
        children = (
            int(each) for path in Path(f"/proc/{pid}/task").glob("*/children") for each in path.read_text().split()
        )
        print(f"the child that runs it: {sum(map(_megabytes, children)):.0f} MB")
        report = await (await session.get(f"/api/v1/tasks/{json.loads(started.printed)['id']}/report")).json()
        print(f"latency recorded for a true 200 ms: {report['variants'][0]['latency_ms']}")


def main(command: Sequence[str | Path]) -> None:
    with tempfile.TemporaryDirectory() as name, endpoint.running() as url, socket.socket() as probe:
        folder = Path(name)
        for _ in range(3):
            runner.measure(runner.assay_run(folder, url, 100, 0, 20, judged=True), folder)
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        os.environ["STREAMLIT_SERVER_HEADLESS"] = "true"
        server, _began = runner.start([*command, "serve", "--port", str(port)], folder)
        try:
            asyncio.run(_measure(server.pid, port, folder, url))
        finally:
            server.kill()


if __name__ == "__main__":
    main(sys.argv[1:] or [sys.executable, runner.HERE.parent / "assay.py"])
