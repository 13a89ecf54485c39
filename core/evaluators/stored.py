"""Saved evaluators and their versions."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from sqlmodel import Session, col, select

from core import limits, llm
from core.access import check_role, requires
from core.caller import Role
from core.errors import AssayError
from core.evaluators.checks import check
from core.evaluators.kinds import SPEC, Spec
from core.evaluators.service import Service
from core.llm import keyring
from core.llm.addresses import origin
from core.store import database
from core.store.catalogue import Catalogue
from core.store.columns import now
from core.store.tables.evaluators import EvaluatorRow, EvaluatorVersionRow
from core.store.versions import Versions
from core.translations import msg

EVALUATORS = Catalogue(EvaluatorRow, msg("evaluator"))
free_name = EVALUATORS.first_free


@dataclass(frozen=True)
class EvaluatorVersion:
    id: int
    evaluator_id: int
    name: str
    description: str
    number: int
    note: str
    spec: Spec
    created_by: str
    created_at: datetime
    #: When the evaluator was last renamed or given a version.
    updated_at: datetime
    deleted: bool = False


def _view(evaluator: EvaluatorRow, row: EvaluatorVersionRow) -> EvaluatorVersion:
    return EvaluatorVersion(
        id=row.id,
        evaluator_id=evaluator.id,
        name=evaluator.name,
        description=evaluator.description,
        number=row.number,
        note=row.note,
        spec=SPEC.validate_python(row.spec),
        created_by=row.created_by,
        created_at=row.created_at,
        updated_at=evaluator.updated_at,
        deleted=evaluator.deleted_at is not None,
    )


_VERSIONS = Versions(EVALUATORS, EvaluatorVersionRow, "evaluator_id", _view)
listed, version, by_reference = _VERSIONS.listed, _VERSIONS.version, _VERSIONS.by_reference


def versions(evaluator_id: int) -> list[EvaluatorVersion]:
    """List an evaluator's versions, newest first."""
    return _VERSIONS.of(evaluator_id)


@requires(Role.EDITOR)
def create(name: str, spec: Spec, *, description: str = "", keys: Mapping[str, str] | None = None) -> EvaluatorVersion:
    """Save an evaluator. `keys` are a service's, by variable."""
    _check(spec, keys)
    with database.writing() as session:
        evaluator = EvaluatorRow(name=name)
        EVALUATORS.label(session, evaluator, name, description)
        _keep_keys(evaluator, spec, keys)
        return _add_version(session, evaluator, spec, "")


def provide_in(session: Session, name: str, spec: Spec) -> str:
    """Save an evaluator for an import, and return its name. One that an earlier import saved serves, even if edited."""

    def origin(each: Spec) -> object:
        # A template is the same in either language.
        return getattr(each, "template", None) or each

    firsts = select(EvaluatorRow, EvaluatorVersionRow).join(EvaluatorVersionRow).where(EvaluatorVersionRow.number == 1)
    for evaluator, first in session.exec(firsts.where(col(EvaluatorRow.deleted_at).is_(None))):
        if evaluator.name.startswith(name) and origin(SPEC.validate_python(first.spec)) == origin(spec):
            return evaluator.name
    evaluator = EvaluatorRow(name=EVALUATORS.free_name(session, name))
    EVALUATORS.label(session, evaluator, evaluator.name, "")
    return _add_version(session, evaluator, spec, "").name


@requires(Role.EDITOR)
def commit(
    evaluator_id: int, spec: Spec, note: str = "", *, based_on: int | None = None, keys: Mapping[str, str] | None = None
) -> EvaluatorVersion:
    """Save a new version. Refuse if there is a newer one than `based_on`, the latest that the author knows of.

    A service's keys stand outside its versions, so new ones alone make none. An empty key is erased.
    """
    _check(spec, keys)
    limits.check("max_description_characters", len(note.strip()), msg("Characters in a note"))
    with database.writing() as session:
        evaluator = EVALUATORS.get(session, evaluator_id, lock=True)
        latest = _VERSIONS.numbered(session, evaluator)
        _keep_keys(evaluator, spec, keys, latest.spec)
        if latest.spec == spec and keys:
            return latest
        if latest.spec == spec:
            same = msg("Nothing has changed since version {number}.", number=evaluator.latest_version)
            raise AssayError("no_changes", same)
        if based_on not in (None, evaluator.latest_version):
            newer = msg(
                "Someone committed version {number} while you were editing, and yours lacks their changes. "
                "See them under Versions, or commit again to put yours after it.",
                number=evaluator.latest_version,
            )
            raise AssayError("stale_version", newer)
        return _add_version(session, evaluator, spec, note.strip())


@requires(Role.EDITOR)
def rename(evaluator_id: int, name: str, description: str) -> None:
    with database.writing() as session:
        EVALUATORS.label(session, EVALUATORS.get(session, evaluator_id, lock=True), name, description)


@requires(Role.EDITOR)
def copy(evaluator_id: int) -> EvaluatorVersion:
    """Copy the latest version into a new evaluator, under the next free name."""
    with database.writing() as session:
        original = EVALUATORS.get(session, evaluator_id)
        name = EVALUATORS.free_name(session, original.name)
        check_may_connect(spec := _VERSIONS.numbered(session, original).spec)
        evaluator = EvaluatorRow(name=name, sealed_keys=original.sealed_keys)
        EVALUATORS.label(session, evaluator, name, original.description)
        return _add_version(session, evaluator, spec, "")


@requires(Role.EDITOR)
def delete(evaluator_id: int) -> None:
    with database.writing() as session:
        evaluator = EVALUATORS.get(session, evaluator_id, lock=True)
        evaluator.sealed_keys = None
        EVALUATORS.hide(session, evaluator)


def access(evaluator_id: int, spec: Service) -> llm.Access:
    """Return the keys that are stored for a service's host, and its limit as it is in the latest version."""
    with database.reading() as session:
        latest = _VERSIONS.numbered(session, evaluator := EVALUATORS.get(session, evaluator_id)).spec
    same = latest if isinstance(latest, Service) and origin(latest.url) == origin(spec.url) else spec
    return llm.Access(keyring.keys_for(evaluator.sealed_keys, spec.url), same.requests_per_minute)


def key_names(evaluator_id: int, url: str) -> list[str]:
    """List the names of the keys that are stored for this host."""
    with database.reading() as session:
        return keyring.key_names(EVALUATORS.get(session, evaluator_id).sealed_keys, url)


def check_may_connect(spec: Spec) -> None:
    """Refuse a function, and a service unless the caller is an admin: where cases are sent is theirs to say."""
    if not spec.storable:
        raise AssayError("invalid_evaluator", msg("Only a task file can name Python. Serve it with assay host."))
    if isinstance(spec, Service):
        check_role(Role.ADMIN)


def _keep_keys(evaluator: EvaluatorRow, spec: Spec, keys: Mapping[str, str] | None, before: Spec | None = None) -> None:
    if not isinstance(spec, Service):
        return
    had = set(keyring.key_names(evaluator.sealed_keys, before.url) if isinstance(before, Service) else ())
    if had & {*spec.key_names} - {*keyring.key_names(evaluator.sealed_keys, spec.url), *(keys or ())}:
        raise keyring.host_changed()
    if keys:
        evaluator.sealed_keys = keyring.with_keys(evaluator.sealed_keys, spec.url, keys)


def check_keys(spec: Spec, keys: Mapping[str, str] | None) -> None:
    for name in (keys or {}).keys() - {*(spec.key_names if isinstance(spec, Service) else ())}:
        raise AssayError("invalid_evaluator", msg("The evaluator uses no key named “{name}”.", name=name))


def _check(spec: Spec, keys: Mapping[str, str] | None) -> None:
    check_may_connect(spec)
    check(spec)
    check_keys(spec, keys)
    if spec.stored_model_id is not None:
        llm.model(spec.stored_model_id)


def _add_version(session: Session, evaluator: EvaluatorRow, spec: Spec, note: str) -> EvaluatorVersion:
    evaluator.latest_version += 1
    evaluator.updated_at = now()
    row = EvaluatorVersionRow(
        evaluator_id=evaluator.id, number=evaluator.latest_version, note=note, spec=spec.model_dump(mode="json")
    )
    session.add(row)
    session.flush()
    return _view(evaluator, row)
