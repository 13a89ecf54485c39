"""The one model call, stored models, and what calls to models and to agents share.

Packages that call other services build on `transport`, `frames`, `masking`, `addresses` and `keyring`.
"""

from core.llm.chat import ChatClient, try_model
from core.llm.endpoint import MAIN_KEY, Access, Endpoint, read_endpoint
from core.llm.faults import FAULT_NAMES, CallError, Fault, Stopped
from core.llm.providers import PROVIDERS, Provider
from core.llm.reply import Reply
from core.llm.stored import (
    DEFAULT_MODEL_ID,
    MODELS,
    Model,
    default_model,
    delete_model,
    model,
    model_access,
    model_named,
    models,
    named_or_default,
    save_model,
)
