"""Alerts: what a watched run's end means, and its delivery to channels. docs/watch.md has the rules."""

from typing import TYPE_CHECKING

from core import lazy

if TYPE_CHECKING:
    from core.alerts.deliveries import deliver_for
    from core.alerts.drops import ALERT_P, Drop, follow_drop
    from core.alerts.faults import Standing
else:
    lazy.export(__name__)
