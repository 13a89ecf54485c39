"""What a forked command would import. Nothing here reads a setting or starts a thread."""

import gc
import sys
from importlib import import_module

from core.translations import catalogue

OWN = ("api.application", "core.runtime", "core.jobs.queue")
LIBRARIES = (
    "aiohttp",
    "jsonpath",
    "openai.resources.chat",
    "openpyxl",
    "pandas",
    "plotly.graph_objects",
    "pyarrow",
    "streamlit",
    "typer",
    "uvicorn",
)

for name in (*OWN, *LIBRARIES):
    import_module(name)
for package in [module for name, module in sys.modules.items() if name.startswith("core.")]:
    for name in dir(package):
        getattr(package, name)
catalogue("zh")
gc.freeze()
