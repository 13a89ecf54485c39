from core import agents, llm
from tests.support.forms import KeptForm


def forms():
    llm.save_model("House", llm.Endpoint(url="http://127.0.0.1:9/v1", model="m"))
    bot = agents.create("Bot", agents.Connection(url="http://127.0.0.1:9/ask", body="{{query}}"))
    return [
        KeptForm("agents?new=1", "URL", saved=""),
        KeptForm(f"agents?agent={bot.agent_id}", "Body", saved="{{query}}"),
        KeptForm("agents?tab=models", "Model ID", ["Add a model"]),
        KeptForm("agents?tab=models", "Name in Assay", ["Edit"], saved="House"),
    ]
