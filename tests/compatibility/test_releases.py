"""Each folder here was written by a release. Keys may be added to its outputs; nothing that it gave may change."""

import json
import zipfile
from pathlib import Path

import pytest

from core import agents, attachments, llm, sets, tasks
from tests.compatibility import features
from tests.compatibility.record import KEY
from tests.support.pictures import RED

pytestmark = pytest.mark.parametrize(
    "release", sorted(path.parent for path in Path(__file__).parent.glob("*/task.yaml")), ids=lambda path: path.name
)
#: Sentences for people, which a release may word better.
PROSE = {"summary", "message"}
OF_THE_RUN = {*PROSE, "reason", "started_at", "finished_at"}


def holds(now, then, apart=()):
    if isinstance(then, dict):
        return all(name in apart or (name in now and holds(now[name], value, apart)) for name, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(holds(*pair, apart) for pair in zip(now, then, strict=True))
    return now == (pytest.approx(then) if isinstance(then, float) else then)


def lines(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def test_its_task_file_gives_the_same_outputs(release, assay, tmp_path):
    done = assay("run", release / "task.yaml", "--json", "--out", "run.jsonl")
    assert holds(json.loads(done.stdout), json.loads((release / "run.json").read_bytes()), OF_THE_RUN), done.stdout
    assert holds(lines(tmp_path / "run.jsonl"), lines(release / "run.jsonl"), OF_THE_RUN)


def test_its_workspace_opens_whole(release, assay, workspace, tmp_path):
    zipfile.ZipFile(release / "workspace.zip").extractall(workspace)
    done = assay("report", "release", "--json", "--out", "annotated.jsonl")
    assert holds(json.loads(done.stdout), json.loads((release / "annotated.json").read_bytes()), PROSE), done.stdout
    assay("sets", "export", "cases", "draft.jsonl")
    for name in ("annotated.jsonl", "draft.jsonl"):
        assert holds(lines(tmp_path / name), lines(release / name))

    agent, model, later = agents.by_reference("Bot@1"), llm.model_named("Judge"), tasks.named("later")
    assert (
        agents.access(agent.agent_id, agent.connection).keys
        == llm.model_access(model.id, model.endpoint).keys
        == {"secret": KEY}
    )
    assert tasks.estimate(later.draft, later.id).judge_calls == 14

    # Recorded from 0.2.0 on.
    if (release / "api.json").exists():
        then = json.loads((release / "api.json").read_bytes())
        now = features.read(then)
        assert [path for path in then if not holds(now[path], then[path], PROSE)] == []
        (picture,) = sets.cases(sets.named("pictures").id).cases[0].attachments
        assert attachments.served(picture.sha256, picture.name)[0] == RED
