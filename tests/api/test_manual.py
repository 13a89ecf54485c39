import subprocess

import httpx
import openpyxl

from core import tasks
from pages.manual import documents
from tests.support.docs import blocks


def test_the_docs_curl_commands_run(url, tmp_path):
    book = openpyxl.Workbook()
    for row in (["query", "reference", "actual_output"], ["1 + 1?", "2", "2"]):
        book.active.append(row)
    book.save(tmp_path / "cases.xlsx")
    address, *starting, reading = blocks("api.md", "sh")[0].replace("http://127.0.0.1:8501", url).split("\n\n")

    def run(*commands):
        script = "\n".join([address, *commands])
        return subprocess.run(["sh", "-ec", script], cwd=tmp_path, check=True, capture_output=True, text=True).stdout

    run(*starting)
    assert tasks.wait(tasks.named("nightly").id).status == "completed"
    assert '"passed":true' in run(reading)
    assert "Results" in openpyxl.load_workbook(tmp_path / "results.xlsx").sheetnames


def test_the_manual_serves_its_own_files_and_no_other(url):
    with httpx.Client(base_url=url, trust_env=False, headers={"Accept-Language": "zh"}) as client:
        assert {client.get(f"/manual/{name}").status_code for name in documents.files()} == {200}
        assert client.get("/manual").headers["location"] == "/manual/README.zh.md"
        for name in ("nothing.md", "guides", "%2e%2e/README.md", "..%2fpyproject.toml"):
            missing = client.get(f"/manual/{name}")
            assert (missing.status_code, "手册里没有这一页" in missing.text) == (404, True)
