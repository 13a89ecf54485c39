"""What an example is made of."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml

from core import agents, evaluators, sets
from core.translations import Message


@dataclass(frozen=True)
class Example:
    #: The value of the header that marks its agent's connections.
    key: str
    name: Message
    question: Message
    set_name: Message
    set_description: Message
    #: Of the custom columns.
    headers: tuple[Message, ...]
    #: Each case, with the text of each custom column.
    rows: Callable[[], list[tuple[sets.NewCase, Sequence[str | None]]]]
    agent_name: Message
    agent_description: Message
    #: What version 2 claims.
    change: Message
    #: From the server's address and a version's number.
    connection: Callable[[str, int], agents.Connection]
    #: By name, from the headers as the set spells them: it may have been made in another language.
    evaluators: Callable[[Sequence[str]], dict[str, evaluators.Spec]]
    repeats: int = 1


def data(file: str) -> Any:
    return yaml.safe_load(Path(__file__).with_name(file).read_bytes())
