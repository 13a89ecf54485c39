"""Checking the machine against people, on a random sample of conversations. docs/trust.md says what counts and why."""

from typing import TYPE_CHECKING

from core import lazy

if TYPE_CHECKING:
    from core.annotation.audit.agreement import Agreement, Audit, Corrected, audit, behind
    from core.annotation.audit.judged import Judged, in_runs, labelled, unexplained
    from core.annotation.audit.peers import Peers, peers
    from core.annotation.audit.queue import Work, queue
    from core.annotation.audit.random_sample import SIZES, Forecast, draw, forecasts, order
else:
    lazy.export(__name__)
