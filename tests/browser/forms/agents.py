from core import llm
from tests.support.forms import KeptForm


def forms():
    llm.save_model("House", llm.Endpoint(url="http://127.0.0.1:9/v1", model="m"))
    return [
        KeptForm("agents?tab=models", "Model ID", ["Add a model"]),
        KeptForm("agents?tab=models", "Name in Assay", ["Edit"], saved="House"),
    ]
