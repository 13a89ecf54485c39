"""One agent's runs over time: its page under Reports, and the download of that."""

from core.reports.history.figures import History, history
from core.reports.history.lines import Line, TestedAgent, agent_key, tested_agent, tested_agents
from core.reports.history.page import as_html, as_webpage
