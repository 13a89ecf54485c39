from core import agents, llm
from tests.support.forms import KeptForm


def open_hooks(tab):
    if not tab.page.get_by_role("tab", name="Setup hook").is_visible():
        tab.page.get_by_text("Hooks", exact=True).click()
        tab.idle()


def forms():
    llm.save_model("House", llm.Endpoint(url="http://127.0.0.1:9/v1", model="m"))
    # Two agents, because discarding a form's draft empties all of its boxes.
    connection = agents.Connection(url="http://127.0.0.1:9/ask", body="{{query}}")
    bot, shop = agents.create("Bot", connection), agents.create("Shop", connection)
    return [
        KeptForm("agents?new=1", "URL", saved=""),
        KeptForm(f"agents?agent={bot.agent_id}", "Body", saved="{{query}}"),
        KeptForm(f"agents?agent={shop.agent_id}", "Setup hook URL", [open_hooks], saved=""),
        KeptForm("agents?tab=models", "Model ID", ["Add a model"]),
        KeptForm("agents?tab=models", "Name in Assay", ["Edit"], saved="House"),
    ]
