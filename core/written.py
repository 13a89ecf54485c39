"""The base of the shapes that users write, in a task file or a request."""

from typing import Annotated

from pydantic import BaseModel, Field

LARGEST = 2**31 - 1


Number = Annotated[int, Field(ge=1, le=LARGEST)]


class Part(BaseModel, extra="forbid", allow_inf_nan=False, protected_namespaces=()):
    """The base of what users write, which refuses an unknown key."""
