import pytest

from core import events, notices, sets
from core.store.database import writing
from core.translations import verbatim


def test_an_event_is_stored_with_its_change_or_not_at_all():
    done = events.ImportDone(set_id := sets.create("FAQ"), "FAQ", 1200)
    with pytest.raises(ZeroDivisionError), writing() as session:
        notices.post(session, done)
        session.flush()
        raise ZeroDivisionError
    assert notices.recent() == []

    with writing() as session:
        notices.post(session, done)
    [notice] = notices.recent()
    assert str(notice.message) == "The import into “FAQ” is done. Cases: 1,200."
    assert (notice.page, notice.query) == ("sets", {"set": set_id})


def test_what_an_events_text_does_not_name_is_in_its_link():
    failed = events.TrialFailed(1, 0, 7, "nightly", verbatim("No."))
    assert failed.place == ("reports", {"tab": "trust", "part": "improve", "task": 1, "judge": 0, "trial": 7})
