from core import knowledge, sets
from tests.support.forms import KeptForm


def forms():
    set_id = sets.create("Bikes")
    sets.add_cases(set_id, [sets.NewCase("How much?", "Two euros.", cells={"gen_review": "unreviewed"})])
    base = f"generate?tab=knowledge&base={knowledge.create('Handbook', [knowledge.read('a.txt', b'Rides cost 2.')])}"
    return [
        KeptForm("generate", "Description", saved=""),
        KeptForm(f"generate?review={set_id}", "Reference", saved="Two euros."),
        KeptForm("generate?tab=knowledge", "Name", ["New knowledge base"], saved=""),
        KeptForm("generate?tab=knowledge", "Dataset ID", ["Connect Dify or RAGFlow"], saved=""),
        KeptForm(base, "Name", ["Settings"], saved="Handbook"),
        KeptForm(base, "Try a search", saved=""),
    ]
