import io

from openpyxl import load_workbook

from core.annotation import results
from tests.api.replies import column, ok, refusal
from tests.support.reports import label, spelled

LI = {"by": "Li"}


def test_the_better_output_is_chosen_without_its_variants_name(client, tmp_path):
    task = spelled(tmp_path, {"old": "f" * 12, "new": "p" * 12})
    choices, sides = f"/tasks/{task.id}/choices", set()
    for done in range(12):
        reply = client.get(f"{choices}/pair", params=LI)
        pair = ok(reply)
        assert (pair["done"], pair["total"], pair["better"], pair["a"]["columns"]) == (done, 12, None, {})
        assert '"old"' not in reply.text and "verdict" not in reply.text
        sides.add(better := "a" if pair["a"]["output"] == "1" else "b")
        ok(client.put(choices, params=LI, json=(ids := {side: pair[side]["id"] for side in "ab"}) | {"better": better}))
    assert sides == {"a", "b"}
    assert ok(client.get(choices)) == [{"baseline": "old", "variant": "new", "wins": 12, "losses": 0, "ties": 0}]
    assert ok(client.get(f"{choices}/pair", params=LI | {"at": ids[better]}))["better"] == better
    ok(client.put(choices, params=LI, json=ids | {"better": None}))
    assert column(ok(client.get(choices)), "wins") == [11]

    unpaired = ids | {"a": results.ids(task.id)[0], "better": "a"}
    assert refusal(client.put(choices, params=LI, json=unpaired)) == (422, "choice_invalid")
    assert refusal(client.put(choices, json=ids | {"better": "a"})) == (422, "name_required")
    assert refusal(client.get(f"{choices}/pair", params={"at": 999})) == (404, "result_not_found")
    assert refusal(client.get(f"{choices}/pair", params={"variant": ["old", "x"]})) == (422, "unknown_name")


def test_results_are_split_annotated_together_and_offered_to_a_later_task(client, tmp_path):
    task = spelled(tmp_path, {"old": "ppff"})
    path = f"/tasks/{task.id}"
    assert refusal(client.post(f"{path}/shares", json={"people": ["Li"], "results": [99]})) == (404, "result_not_found")
    assert column(ok(client.post(f"{path}/shares", json={"people": ["Li", "Bo"]})), "results") == [2, 2]
    mine = column(ok(client.get(f"{path}/results", params={"assignee": "li"})), "id")
    alike = {"results": mine, "annotation": {"verdict": "fail", "scores": {"number": 0}}, "add_tags": ["rude"]}
    assert refusal(client.patch(f"{path}/annotations", params=LI, json=alike | {"results": [mine[0], 99]}))[0] == 404
    assert ok(client.patch(f"{path}/annotations", params=LI, json=alike)) == {"changed": 2}
    assert ok(client.get(f"{path}/tags")) == ["rude"]
    assert column(ok(client.get(f"{path}/results/{mine[0]}/annotation-history")), "scores") == [{"number": 0}]
    ok(client.delete(f"{path}/shares", params={"person": "Bo"}))
    assert ok(client.get(f"{path}/shares")) == [{"person": "Li", "results": 2, "done": 2}]
    assert refusal(client.delete(f"{path}/shares", params={"person": "Bo"})) == (404, "not_found")

    offers = f"/tasks/{spelled(tmp_path, {'old': 'ppff'}).id}/offered-labels"
    first, _second = ok(client.get(offers))["items"]
    assert (first["task"], column(first["annotations"], "by")) == (task.name, ["Li"])
    assert refusal(client.post(f"{offers}/accept", json={"results": mine})) == (404, "result_not_found")
    assert ok(client.post(f"{offers}/accept", json={"results": [first["result_id"]]})) == {"changed": 1}
    assert ok(client.post(f"{offers}/accept")) == {"changed": 1}


def test_an_annotated_workbook_is_previewed_and_applied(client, tmp_path):
    task = spelled(tmp_path, {"old": "ppp"})
    book = load_workbook(io.BytesIO(client.get(f"/tasks/{task.id}/download").content))
    sheet, content = book["Results"], io.BytesIO()
    place = [cell.value for cell in sheet[1]].index("Annotated verdict") + 1
    for row, typed in enumerate(("fail", "fail", "perhaps"), 2):
        sheet.cell(row, place, typed)
    book.save(content)
    label(task, [1], "Bo", verdict="pass")

    def send(ending="", **form):
        files = {"file": ("a.xlsx", content.getvalue())}
        return ok(client.post(f"/tasks/{task.id}/annotations/import{ending}", params=LI, data=form, files=files))

    def said():
        return [each.label_of("Li").verdict for each in results.page(task.id)]

    found = send("/preview")
    assert [column(found[part], "row") for part in ("changes", "conflicts", "problems")] == [[2], [3], [4]]
    assert (found["conflicts"][0]["changed_by"], found["changed"], said()) == (["Bo"], 1, [None] * 3)
    assert (send(), said()) == (found, ["fail", None, None])
    assert (send(apply_conflicts=True)["changed"], said()) == (1, ["fail", "fail", None])
