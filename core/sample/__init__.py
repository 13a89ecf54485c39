"""The bundled examples: each a set, two versions of an agent and three rule evaluators. They need no key or network."""

from typing import TYPE_CHECKING

from core import lazy

if TYPE_CHECKING:
    from core.sample import server, stored
    from core.sample.example import Example
    from core.sample.faq import FAQ
    from core.sample.installer import start
    from core.sample.server import keep_serving
    from core.sample.shop import SHOP
else:
    lazy.export(__name__)
