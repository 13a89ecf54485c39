"""Stored models, and the default one that the environment gives."""

from collections.abc import Mapping
from dataclasses import dataclass

from sqlmodel import col

from core.access import requires
from core.caller import Role
from core.errors import AssayError, NotFound
from core.llm import keyring
from core.llm.addresses import check_host, origin, parse_url
from core.llm.endpoint import MAIN_KEY, Access, Endpoint, check_rates
from core.llm.providers import PROVIDERS
from core.settings import settings
from core.store import database
from core.store.catalogue import Catalogue
from core.store.tables.agents import ModelRow
from core.translations import msg

MODELS = Catalogue(ModelRow, msg("model"))
#: The environment's model has no row.
DEFAULT_MODEL_ID = -1


@dataclass(frozen=True)
class Model:
    id: int
    name: str
    endpoint: Endpoint
    description: str = ""
    has_key: bool = False
    requests_per_minute: int | None = None
    tokens_per_minute: int | None = None


def default_model() -> Model | None:
    given = settings()
    if not given.openai_model:
        return None
    try:
        endpoint = Endpoint(url=given.openai_base_url or PROVIDERS["openai"].url, model=given.openai_model)
    except AssayError as error:
        raise AssayError(error.code, msg("OPENAI_BASE_URL: {problem}", problem=error.message)) from None
    return Model(DEFAULT_MODEL_ID, endpoint.model, endpoint, has_key=bool(given.openai_api_key))


def models() -> list[Model]:
    """List the models: the default one first, then the stored ones by name."""
    with database.reading() as session:
        stored = [_model(row) for row in session.exec(MODELS.live().order_by(col(ModelRow.name)))]
    return [default, *stored] if (default := default_model()) else stored


def model(model_id: int) -> Model:
    if model_id == DEFAULT_MODEL_ID:
        if default := default_model():
            return default
        raise NotFound("not_found", msg("There is no default model. Set OPENAI_MODEL, or choose a stored model."))
    with database.reading() as session:
        return _model(MODELS.get(session, model_id))


def model_named(name: str) -> Model:
    with database.reading() as session:
        if not MODELS.named(session, name) and (default := default_model()) and default.name == name.strip():
            return default
        return _model(MODELS.by_name(session, name))


def named_or_default(name: str | None) -> int:
    """Return the id of the model of this name or, with no name, of the default one."""
    return model_named(name).id if name else DEFAULT_MODEL_ID


def model_access(model_id: int, endpoint: Endpoint) -> Access:
    """Return a model's current limits, and the key that was entered for this endpoint's host, if there is one."""
    if model_id == DEFAULT_MODEL_ID:
        key, home = settings().openai_api_key, settings().openai_base_url or PROVIDERS["openai"].url
        return Access({MAIN_KEY: key.get_secret_value()} if key and origin(home) == origin(endpoint.url) else {})
    with database.reading() as session:
        row = MODELS.get(session, model_id)
    return Access(keyring.keys_for(row.sealed_keys, endpoint.url), row.requests_per_minute, row.tokens_per_minute)


@requires(Role.ADMIN)
def save_model(
    name: str,
    endpoint: Endpoint,
    *,
    key: str | None = None,
    header_keys: Mapping[str, str] | None = None,
    model_id: int | None = None,
    description: str = "",
    requests_per_minute: int | None = None,
    tokens_per_minute: int | None = None,
) -> Model:
    """Add a model, or change the one with this id. A key of None keeps the stored one, and "" erases it.

    `header_keys` are those that `read_endpoint` moved out. One that no header names any more is erased.
    """
    check_host(parse_url(endpoint.url).host or "")
    check_rates(requests_per_minute, tokens_per_minute)
    with database.writing() as session:
        row = ModelRow(name=name, endpoint={}) if model_id is None else MODELS.get(session, model_id, lock=True)
        held = keyring.key_names(row.sealed_keys, endpoint.url)
        given = {**(header_keys or {}), **({} if key is None else {MAIN_KEY: key})}
        if not given and not held and model_id and _model(row).has_key:
            raise keyring.host_changed()
        if changes := dict.fromkeys(set(held) - endpoint.key_names, "") | given:
            row.sealed_keys = keyring.with_keys(row.sealed_keys, endpoint.url, changes)
        row.endpoint = endpoint.model_dump(mode="json")
        row.requests_per_minute, row.tokens_per_minute = requests_per_minute, tokens_per_minute
        MODELS.label(session, row, name, description)
        return _model(row)


@requires(Role.ADMIN)
def delete_model(model_id: int) -> None:
    with database.writing() as session:
        row = MODELS.get(session, model_id, lock=True)
        row.sealed_keys = None
        MODELS.hide(session, row)


def _model(row: ModelRow) -> Model:
    endpoint = Endpoint.model_validate(row.endpoint)
    has_key = bool(keyring.key_names(row.sealed_keys, endpoint.url))
    return Model(row.id, row.name, endpoint, row.description, has_key, row.requests_per_minute, row.tokens_per_minute)
