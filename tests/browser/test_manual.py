from playwright.sync_api import expect


def guide(tab, label):
    with tab.context.expect_page() as opened:
        tab.page.get_by_role("link", name=label, exact=True).click()
    opened.value.wait_for_load_state()
    return opened.value


def test_each_page_opens_its_guide_at_its_step_with_no_internet(visit, finished):
    task = finished([{"query": "q", "reference": "a", "output": "a"}])
    tab = visit("agents", "zh")
    page = guide(tab, "指南")
    expect(page.get_by_role("heading", name="3. 接入智能体")).to_be_in_viewport()
    assert page.evaluate("[...document.images].map((image) => image.naturalWidth)") == [1366] * 8
    with page.expect_download() as download:
        page.get_by_role("link", name="这份示例").click()
    assert download.value.suggested_filename == "faq.csv"

    page.get_by_role("link", name="任务文件").click()
    expect(page.get_by_role("heading", name="The task file")).to_be_visible()
    expect(page.get_by_role("navigation")).to_contain_text("从表格到报告")
    page.go_back()
    page.get_by_role("link", name="English").click()
    expect(page.get_by_role("navigation")).to_contain_text("Checking the judge")

    tab.open(f"reports?task={task.id}").pick("EN").page.get_by_role("tab", name="Trust").click()
    expect(guide(tab.sees("How far can this pass rate").idle(), "Guide")).to_have_title("Checking the judge · Assay")
