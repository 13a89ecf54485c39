"""A limit on wrong passwords, from one address and from all together."""

import math
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager

from core.errors import AssayError
from core.translations import msg

WINDOW_SECONDS = 600
FROM_ONE_ADDRESS = 10
FROM_ALL = 100

_wrong: deque[tuple[float, str]] = deque(maxlen=FROM_ALL)
_turns = threading.Lock()


@contextmanager
def limited(address: str) -> Iterator[None]:
    """Limit guesses. A refusal inside is one; success forgives none, or one password would buy tries at the other."""
    with _turns:
        moment = time.monotonic()
        recent = [(at, source) for at, source in _wrong if at > moment - WINDOW_SECONDS]
        own = [each for each in recent if each[1] == address]
        for guesses, most in ((own, FROM_ONE_ADDRESS), (recent, FROM_ALL)):
            if len(guesses) >= most:
                minutes = math.ceil((guesses[0][0] + WINDOW_SECONDS - moment) / 60)
                wait = msg("Too many wrong passwords. Try again in {minutes} min.", minutes=minutes)
                raise AssayError("too_many_attempts", wait)
        try:
            yield
        except AssayError:
            _wrong.append((moment, address))
            raise
