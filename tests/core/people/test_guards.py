"""Reads core's source, so that a new call which writes or spends can't go without a role."""

import ast
import inspect
import textwrap
from importlib import import_module

import pytest

from core import access, loop, tasks
from core.caller import Caller, Role, acting_as
from core.errors import Forbidden
from core.settings import ROOT
from core.store import database

EFFECTS = (inspect.unwrap(database.writing), loop.run, loop.submit)
GUARD = access.requires(Role.ADMIN)(print).__code__
#: Reading a task's gates notes, once, which run came before it. Any other write on that path is still found.
BOOKKEEPING = (tasks.keep_previous,)
#: Plumbing for the other packages and for commands, which no page or route offers.
PLUMBING = {"store", "jobs", "translations"}
#: What anybody may do, since it changes only what is their own.
OPEN = {
    "people": {"by_password", "by_provider", "sign_out", "holding", "create_token", "revoke_token"},
    "reports.downloads": {"prepare"},
    # It only runs what has been queued.
    "tasks": {"wait"},
    "alerts": {"deliver_for"},
    # It only removes uploads whose time is up.
    "attachments": {"sweep"},
    # It only listens on loopback.
    "sample": {"keep_serving"},
}


def public_calls():
    for path in (ROOT / "core").glob("*/**/__init__.py"):
        parts = path.parent.relative_to(ROOT / "core").parts
        if parts[0] not in PLUMBING:
            package = import_module(".".join(("core", *parts)))
            for name, call in inspect.getmembers(package):
                # What a package imports from another is that one's to guard.
                if inspect.isfunction(call) and call.__module__.startswith(package.__name__) and name[0] != "_":
                    yield ".".join(parts), name, call


def has_effect(call, seen):
    """Whether it reaches a transaction or an outgoing call without passing a guard."""
    if not inspect.isfunction(call) or call.__code__ is GUARD or call in seen or call in BOOKKEEPING:
        return False
    seen.add(call)
    if (call := inspect.unwrap(call)) in EFFECTS:
        return True
    if not call.__module__.startswith("core."):
        return False
    for node in ast.walk(ast.parse(textwrap.dedent(inspect.getsource(call)))):
        used = call.__globals__.get(node.id) if isinstance(node, ast.Name) else None
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            module = call.__globals__.get(node.value.id)
            used = getattr(module, node.attr, None) if inspect.ismodule(module) else None
        if has_effect(used, seen):
            return True
    return False


def test_every_public_call_that_writes_or_spends_needs_a_role():
    unguarded = {(package, name) for package, name, call in public_calls() if has_effect(call, set())}
    assert unguarded == {(package, name) for package, names in OPEN.items() for name in names}


def test_a_viewer_is_refused_before_the_arguments_are_even_read():
    guarded = [call for _, _, call in public_calls() if call.__code__ is GUARD]
    assert len(guarded) > 60
    for call in guarded:
        with acting_as(Caller("Vi", Role.VIEWER)), pytest.raises(Forbidden):
            call()
