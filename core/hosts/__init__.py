"""Users' Python, as the engine sees it: functions that a host serves in another process. `assay/host/` is that side.

Only a command hosts functions, inside `hosting()`. A server never does.
"""

from typing import TYPE_CHECKING

from core import lazy

if TYPE_CHECKING:
    from core.hosts.client import FunctionClient
    from core.hosts.function import NO_URL, Function
    from core.hosts.process import HostProcess
    from core.hosts.registry import NOT_HOSTED, CallersHost, find, hosting, is_hosted, locate
else:
    lazy.export(__name__)
