"""Reads a task file: the one place where a task may name a local file or an environment variable."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any
from uuid import uuid4

from pydantic import BeforeValidator, Field

from core import agents, hosts, llm, sets
from core.access import requires
from core.caller import Role
from core.errors import AssayError, unknown_key
from core.llm.addresses import check_host, origin, parse_url
from core.llm.endpoint import without_typed_keys
from core.tasks.description import Description, DescriptionReader, Pairwise, Scoring, User, Variant
from core.tasks.draft import Frozen, InlineAgent, InlineModel, Recipient, TaskDraft
from core.tasks.keys import Keyring, from_environment
from core.tasks.task_yaml import parsed
from core.translations import Message, msg

Remark = Callable[[Message], object]


def _shown_as(shape: Any) -> BeforeValidator:
    """Give the schema this type, for a key that is checked as it is read: a union's own errors would be obscure."""
    return BeforeValidator(lambda given: given, json_schema_input_type=shape)


class SetFile(Frozen):
    file: str
    sheets: list[str] | str = []
    map: dict[str, str | None] = {}
    encoding: str | None = None
    mask: bool = Field(False, description="Replace phone numbers, e-mail addresses, card and ID numbers.")


class _WithKey(Frozen):
    api_key_env: str | dict[str, str] | None = Field(None, description="The environment variable that holds the key.")


class _WithFunction(Frozen):
    python: str | None = Field(None, description="A function: file.py:name or package.module:name.")
    interpreter: str | None = Field(None, description="The Python that runs it, from 3.9 on. By default, Assay's.")


class FileHook(_WithFunction, agents.Hook):
    """A request, or a function, that the agent gets before or after each conversation."""

    url: str | None = None  # type: ignore[assignment]


class FileAgent(_WithFunction, agents.Connection, _WithKey):
    """An agent that is defined in place, by its `url` or as a `python` function."""

    url: str | None = None  # type: ignore[assignment]
    setup: FileHook | None = None
    state: FileHook | None = None
    teardown: FileHook | None = None


class FileModel(llm.Endpoint, _WithKey):
    """A model that is defined in place."""

    requests_per_minute: int | None = None
    tokens_per_minute: int | None = None


class FileVariant(Variant, coerce_numbers_to_str=True):
    agent: Annotated[str | dict[str, Any] | None, _shown_as(str | FileAgent | None)] = None  # type: ignore[assignment]
    override: agents.Override = agents.Override()  # type: ignore[assignment]


class FileScoring(Scoring, _WithFunction, _WithKey):
    code: str | None = Field(None, description="A Python file that defines `evaluate`.")
    embedding: str | bool | FileModel | None = None  # type: ignore[assignment]
    model: str | FileModel | None = None  # type: ignore[assignment]


class FilePairwise(Pairwise):
    model: str | FileModel | None = None  # type: ignore[assignment]


class FileUser(User):
    model: Annotated[str | dict[str, Any] | None, _shown_as(str | FileModel | None)] = None  # type: ignore[assignment]


class FileWebhook(Frozen):
    """An address that gets every event of the task."""

    webhook: str | None = Field(None, description="Its URL.")
    webhook_env: str | None = Field(None, description="The environment variable that holds its URL.")


class TaskFile(Description):
    """A task for `assay run`."""

    name: str | None = Field(None, description="By default, the file's name.")  # type: ignore[assignment]
    set: Annotated[Any, _shown_as(str | SetFile | list[str | SetFile])]
    variants: list[FileVariant]  # type: ignore[assignment]
    evaluators: Annotated[list[Any] | None, _shown_as(list[str | FileScoring] | None)] = None  # type: ignore[assignment]
    pairwise: Annotated[dict[str, Any] | None, _shown_as(FilePairwise | None)] = None  # type: ignore[assignment]
    user: FileUser | None = None
    notify: Annotated[Any, _shown_as(list[str | FileWebhook] | None)] = None
    concurrency: int | None = Field(default=None, ge=1)  # type: ignore[assignment]


def task_file_schema() -> dict[str, Any]:
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **TaskFile.model_json_schema()}


@requires(Role.ADMIN)
def read_task_file(
    path: Path, *, outputs: Sequence[Path] = (), remark: Remark = lambda message: None
) -> tuple[TaskDraft, Keyring]:
    """Read a task file. A file named in `set` is stored as a set, last of all. `remark` hears how it was understood.

    `outputs` are the files that the caller is going to write.
    """
    _check_spared(path, outputs)
    return read_task_keys(parsed(path), path.parent, path.stem, outputs=outputs, remark=remark)


@requires(Role.ADMIN)
def read_task_keys(
    keys: Any, folder: Path, name: str = "", *, outputs: Sequence[Path] = (), remark: Remark = lambda message: None
) -> tuple[TaskDraft, Keyring]:
    """Read what a task file holds, as if it stood in this folder. `name` serves if the keys have none."""
    reader = _FileReader(folder, outputs, remark)
    file = reader.valid(TaskFile, keys)
    with hosts.hosting():
        return reader.draft(file.model_copy(update={"name": file.name or name})), reader.keyring


class _FileReader(DescriptionReader):
    code = "invalid_task_file"

    def __init__(self, folder: Path, outputs: Sequence[Path], remark: Remark) -> None:
        self.folder, self._outputs, self._remark = folder, outputs, remark
        self.keyring = Keyring()

    def set_version(self, entry: Any) -> sets.SetVersion:
        if isinstance(entry, str) and not entry.lower().endswith(
            tuple(f".{end.lstrip('.')}" for end in sets.EXTENSIONS)
        ):
            return sets.by_reference(entry)
        given = self.valid(SetFile, {"file": entry} if isinstance(entry, str) else entry, "set")
        sheets = [given.sheets] if isinstance(given.sheets, str) else given.sheets
        _check_spared(self.folder / given.file, self._outputs)
        options = given.model_dump(include={"encoding", "mask"})
        return sets.from_file(
            self.folder / given.file, sheets=sheets, mapping=given.map, remark=self._remark, **options
        )

    def recipient(self, given: Any) -> Recipient:
        if not isinstance(given, dict):
            if "://" in str(given):
                raise AssayError(self.code, msg("Write a URL as {example}.", example="{webhook: URL}"))
            return super().recipient(str(given))
        entry = self.valid(FileWebhook, given)
        if bool(entry.webhook) == bool(entry.webhook_env):
            raise AssayError(self.code, msg("Give either webhook or webhook_env."))
        url = (entry.webhook or from_environment(entry.webhook_env or "")).strip()
        check_host(parse_url(url).host or "")
        found = Recipient(origin=origin(url), slot=uuid4().hex)
        self.keyring.add(found.slot, url, {"url": url}, {"url": entry.webhook_env} if entry.webhook_env else {})
        return found

    def misplaced(self, key: str, problem: Message) -> AssayError:
        return unknown_key(key)

    def agent(self, given: Any) -> tuple[int | None, InlineAgent | None]:
        if not isinstance(given, dict):
            return super().agent(given)
        fields = dict(given)
        variables = _key_variables(fields.pop("api_key_env", None))
        connection, keys = agents.from_task_file(fields, self.folder)
        inline = InlineAgent(connection=connection, slot=uuid4().hex)
        self.keyring.add(inline.slot, connection.url, keys, variables)
        return None, inline

    def service(self, keys: dict[str, Any]) -> tuple[dict[str, Any], str]:
        variables, slot = _key_variables(keys.pop("api_key_env", None)), uuid4().hex
        fields, typed = without_typed_keys(keys)
        self.keyring.add(slot, str(keys["url"]), typed, variables)
        return fields, slot

    def model(self, given: Any) -> tuple[int | None, InlineModel | None]:
        if not isinstance(given, dict):
            return super().model(given)
        fields = dict(given)
        variables = _key_variables(fields.pop("api_key_env", None))
        rates = {name: fields.pop(name, None) for name in ("requests_per_minute", "tokens_per_minute")}
        endpoint, keys = llm.read_endpoint(fields, self.code, "model")
        inline = self.valid(InlineModel, rates | {"endpoint": endpoint, "slot": uuid4().hex}, "model")
        self.keyring.add(inline.slot, endpoint.url, keys, variables)
        return None, inline


def _check_spared(source: Path, outputs: Sequence[Path]) -> None:
    for output in outputs:
        if output.exists() and source.exists() and output.samefile(source):
            own = msg("{path} is this task's input, and would be overwritten. Give another name.", path=str(output))
            raise AssayError("file_error", own)


def _key_variables(given: Any) -> dict[str, str]:
    """Map each key's name to its environment variable. A lone variable is for the main key."""
    if isinstance(given, dict):
        return {str(name): str(variable) for name, variable in given.items()}
    return {} if given is None else {llm.MAIN_KEY: str(given)}
