"""Every kind of error that a result can have."""

from core import conversations, llm

ERROR_NAMES = {fault.value: name for fault, name in llm.FAULT_NAMES.items()} | conversations.ERROR_NAMES
