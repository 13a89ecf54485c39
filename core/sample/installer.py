"""Adds an example to the workspace, and runs it."""

import threading
from dataclasses import replace

from core import agents, caller, evaluators, sets, tasks
from core.access import requires
from core.caller import Role
from core.sample import server, stored
from core.sample.example import Example
from core.sample.faq import FAQ

_starting = threading.Lock()


@requires(Role.ADMIN)
def start(example: Example = FAQ) -> int:
    """Return the id of an example's task. If there is none, add the parts that the workspace lacks, and run it."""
    with _starting:
        if task := stored.task(example):
            return task.id
        cases = stored.set_version(example) or _add_set(example)
        versions = stored.agent_versions(example) or _add_agent(example)
        scoring = [
            stored.evaluator(spec) or evaluators.create(evaluators.free_name(name), spec)
            for name, spec in example.evaluators([column.header for column in cases.columns]).items()
        ]
        server.keep_serving()
        draft = tasks.TaskDraft(
            name=str(example.name),
            description=str(example.question),
            set_version_ids=(cases.id,),
            variants=tuple(tasks.VariantDraft(name=f"v{each.number}", agent_version_id=each.id) for each in versions),
            evaluators=tuple(tasks.EvaluatorDraft(version_id=each.id) for each in scoring),
            repeats=example.repeats,
        )
        return tasks.start(draft, rename=True)


def _add_set(example: Example) -> sets.SetVersion:
    set_id = sets.create(sets.free_name(str(example.set_name)), str(example.set_description))
    headers = [str(header) for header in example.headers]
    cases = [replace(case, cells=dict(zip(headers, cells, strict=True))) for case, cells in example.rows()]
    # The reader's own language first. An English conversation is all ASCII, and a Chinese one has no such turn.
    sets.add_cases(set_id, sorted(cases, key=lambda case: case.query.isascii() == (caller.current().language == "zh")))
    return sets.commit(set_id)


def _add_agent(example: Example) -> list[agents.AgentVersion]:
    address = f"http://127.0.0.1:{server.serve(min(server.served_here(), default=0))}"
    old, new = (
        example.connection(address, version).model_copy(update={"headers": {server.MARK: example.key}})
        for version in (1, 2)
    )
    first = agents.create(agents.free_name(str(example.agent_name)), old, description=str(example.agent_description))
    return [first, agents.save(first.agent_id, new, note=str(example.change))]
