from tests.browser.test_drafts import to_other_page
from tests.support.annotations import answered


def test_a_menu_click_that_also_ends_an_edit_leaves_the_new_address_alone(finished, annotator):
    tab = annotator(finished(answered(3)), "Ann", "&view=case")
    left = tab.page.url
    tab.page.get_by_role("textbox", name="Annotation note").fill("half typed")
    to_other_page(tab)
    assert tab.page.url == f"{tab.app.url}/agents"
    tab.page.go_back()
    assert tab.idle().page.url == left
