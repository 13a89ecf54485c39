"""How to reach a form, for the test that every form keeps what was typed."""

from dataclasses import dataclass


@dataclass(frozen=True)
class KeptForm:
    path: str
    #: The English label of one of its text boxes.
    label: str
    #: What opens it: each step is a button's label, or a function that takes the tab.
    steps: tuple | list = ()
    #: What the box holds with no draft, if that should be checked.
    saved: str | None = None

    def reach(self, tab):
        for step in self.steps:
            tab.click(step) if isinstance(step, str) else step(tab)
        return self.box(tab)

    def box(self, tab):
        return tab.page.get_by_role("textbox", name=self.label, exact=True).last
