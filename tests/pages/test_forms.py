import sys

from streamlit.testing.v1 import AppTest


def page():
    import streamlit as st

    from pages.widgets import forms, visitor

    st.session_state[visitor.OWNER] = "browser 1"
    forms.begin_run()
    form = forms.Form("agent", {"answer": ""})
    if first := st.session_state.get("first"):
        first.set("answer", "$.text")
    else:
        form.set("answer", "$.text")
        form.clear()
        st.session_state["first"] = form
    st.text(form.changed)


def test_a_callback_from_before_a_save_does_not_fill_the_empty_form(tables, monkeypatch):
    # AppTest leaves its script as the main module, which every later fork would run.
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    assert AppTest.from_function(page, default_timeout=60).run().run().text[0].value == "False"
