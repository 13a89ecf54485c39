"""What a forked command would import. Nothing here reads a setting or starts a thread."""

import gc
from importlib import import_module

from core.translations import catalogue

OWN = ("api.application", "core.runtime", "core.jobs.queue")
LIBRARIES = (
    "alembic.command",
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
catalogue("zh")
gc.freeze()
