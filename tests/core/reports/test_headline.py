import re
from html import unescape

import pytest
from openpyxl import load_workbook

from core import caller, reports
from core.annotation import audit, results
from core.reports import markup, phrases, sections
from tests.core.trust.labelling import drawn, label_truly
from tests.support.reports import label, spelled

pytestmark = pytest.mark.usefixtures("engine")


def is_right(result):
    """The machine also passes a tenth of the cases that it shouldn't."""
    return result.output == "1" and result.place % 10 > 0


@pytest.fixture
def task(tmp_path):
    return spelled(tmp_path, {"old": "pppppfffff" * 8, "new": "ppppppppff" * 8})


def test_each_variant_leads_with_the_best_figure_that_it_has(task):
    def leading():
        return [(each.source, each.value) for each in reports.headline_figures(reports.report(task.id))]

    assert leading() == [("machine", 0.5), ("machine", 0.8)]
    assert sections.tables(reports.report(task.id), [sections.other_rates]) == []
    label(task, [0], verdict="fail")
    assert leading() == [("corrections", 39 / 80), ("corrections", 0.8)]
    assert "between the two rates above" in phrases.headline(reports.report(task.id))[2]

    audit.draw(task.id, 30)
    label_truly(task, drawn(task), truth=is_right)
    old, new = (each.estimate.value for each in audit.audit(task.id).variants)
    assert leading() == [("sample", old), ("sample", new)]
    label_truly(task, results.page(task.id, results.ResultFilter(variant=0), limit=80), truth=is_right)
    assert leading() == [("labels", 0.4), ("sample", new)]
    assert phrases.notes(reports.report(task.id)) == [
        "Basis of “old”: Labelled by people.",
        "Basis of “new”: Estimated from a sample.",
    ]


@pytest.mark.parametrize(
    ("language", "others", "names"),
    [
        ("en", "Other rates", ["Estimated from a sample", "Corrected by people", "Machine"]),
        ("zh", "其他口径的通过率", ["抽检估算", "人工修正后", "机器判定"]),
    ],
)
def test_after_an_audit_every_opening_holds_one_rate_a_variant(task, tmp_path, language, others, names):
    audit.draw(task.id, 30)
    label_truly(task, drawn(task), truth=is_right)
    estimates = [each.estimate for each in audit.audit(task.id).variants]
    expected = {phrases.percent(share) for value, interval in estimates for share in (value, *interval)}
    with caller.speaking(language):
        reports.write(task.id, tmp_path / "report.html")
        reports.write(task.id, tmp_path / "report.xlsx")
        terminal, cards = reports.as_text(task.id), markup.cards(reports.report(task.id))
    page = unescape(re.sub("<[^>]*>", " ", (tmp_path / "report.html").read_text().partition("<body>")[2]))
    rows = list(load_workbook(tmp_path / "report.xlsx").worksheets[0].values)
    for text in (page, terminal, str(rows)):
        opening = text[: text.index(others)]
        assert set(re.findall(r"\d+\.\d%", opening)) == expected
        assert f"“{names[1]}”" in opening, "the difference names its figures"
    rates = [(row[0], row[1], row[2]) for row in rows if row[1] in names][:6]
    assert [row[2] for row in rates[:2]] == pytest.approx([each.value for each in estimates])
    assert [row[1] for row in rates] == names[:1] * 2 + names[1:] * 2
    assert "▲" in cards and "+" not in cards
