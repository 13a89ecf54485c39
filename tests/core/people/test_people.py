from collections import deque

import pytest

from core import people
from core.caller import Caller, Role, acting_as
from core.errors import AssayError
from core.people import Identity, throttle

pytestmark = pytest.mark.both_databases


@pytest.fixture(autouse=True)
def passwords(workspace, configure, monkeypatch):
    configure(ASSAY_PASSWORD="团队 words", ASSAY_ADMIN_PASSWORD="admin words", ASSAY_ADMINS="Ada@example.com, id-7")
    monkeypatch.setattr(throttle, "_wrong", deque(maxlen=throttle.FROM_ALL))


def code(action, *arguments, **options):
    with pytest.raises(AssayError) as refusal:
        action(*arguments, **options)
    return refusal.value.code


def from_provider(sub, **claims):
    return people.by_provider({"iss": "https://id.example.com", "sub": sub} | claims)


def give(name, role):
    people.set_role(next(person.id for person in people.listed() if person.name == name), role)


def test_the_password_gives_the_role_and_changing_it_ends_its_sessions(configure):
    admin, editor = people.by_password("Ada", "admin words", "a"), people.by_password(" ａda ", "团队 words", "a")
    assert [people.in_session(each) for each in (admin, editor)] == [
        Identity("Ada", Role.ADMIN),
        Identity("Ada", Role.EDITOR),
    ]
    assert people.holding(admin) is None
    configure(ASSAY_PASSWORD="admin words", ASSAY_ADMIN_PASSWORD="new words")
    assert [people.in_session(each) for each in (admin, editor)] == [None, None]


def test_guesses_are_limited_by_address_and_in_all_until_time_has_passed(monkeypatch):
    for number in range(10):
        people.by_password("Bo", "团队 words", "0")
        assert code(people.by_password, "Bo", str(number), "0") == "wrong_password"
    assert code(people.by_password, "Bo", "admin words", "0") == "too_many_attempts"
    assert {code(people.by_password, "Bo", "", str(number)) for number in range(1, 91)} == {"wrong_password"}
    assert code(people.by_password, "Bo", "admin words", "new") == "too_many_attempts"
    monkeypatch.setattr(throttle, "WINDOW_SECONDS", 0)
    assert people.in_session(people.by_password("Bo", "admin words", "0")).role is Role.ADMIN


def test_a_provider_names_people_and_the_settings_give_their_first_role(configure):
    sessions = [
        from_provider("1", name="Ada", email="ada@EXAMPLE.com"),
        from_provider("2", name="ada", email="ada@example.com", email_verified=False),
        from_provider("id-7"),
        from_provider("1", name="Renamed"),
    ]
    expected = [("Ada", Role.ADMIN), ("ada 2", Role.VIEWER), ("id-7", Role.ADMIN), ("Ada", Role.ADMIN)]
    assert [people.in_session(each) for each in sessions] == [Identity(*each) for each in expected]
    assert code(people.by_password, "Ada", "团队 words", "a") == "name_taken"
    configure(ASSAY_DEFAULT_ROLE="none")
    assert code(from_provider, "3", name="Cy") == "no_access"
    give("Cy", Role.ANNOTATOR)
    assert people.in_session(from_provider("3")) == Identity("Cy", Role.ANNOTATOR)


def test_a_token_is_stored_as_a_hash_and_follows_its_owners_role(workspace):
    session = people.by_password("Bo", "团队 words", "a")
    with acting_as(Caller("Bo", Role.EDITOR)):
        assert code(people.create_token, "ci", Role.ADMIN) == "forbidden"
        token, expired = people.create_token("ci", Role.EDITOR, 30), people.create_token("old", Role.VIEWER, 0)
    assert (people.holding(token), people.holding(expired), people.in_session(token)) == (
        Identity("Bo", Role.EDITOR),
        None,
        None,
    )
    stored = b"".join(file.read_bytes() for file in workspace.glob("assay.db*"))
    assert not any(secret.encode() in stored for secret in (token, session, "团队 words"))
    give("Bo", Role.VIEWER)
    assert people.holding(token) == people.in_session(session) == Identity("Bo", Role.VIEWER)
    assert code(give, "Bo", Role.ADMIN) == "needs_password"
    give("Bo", None)
    assert code(people.by_password, "Bo", "团队 words", "a") == "no_access"
    give("Bo", Role.EDITOR)
    assert (people.holding(token), people.in_session(session)) == (None, None)


def test_only_its_owner_or_an_admin_revokes_a_token():
    people.by_password("Ada", "admin words", "a")
    with acting_as(Caller("Ada")):
        secret, [token] = people.create_token("ci", Role.ADMIN), people.tokens()
        assert code(give, "Ada", Role.VIEWER) == "own_role"
    for name in ("Bo", "Ada"):
        with acting_as(Caller(name, Role.EDITOR)):
            assert people.tokens(everyones=True) == []
            assert code(people.revoke_token, token.id) == "not_found"
    with acting_as(Caller("Cy")):
        people.revoke_token(token.id)
    assert people.holding(secret) is None


def test_only_loopback_needs_no_sign_in(configure):
    people.check_start("0.0.0.0", has_provider=False)
    configure(ASSAY_PASSWORD="admin words")
    assert code(people.check_start, "127.0.0.1", has_provider=False) == "bad_setting"
    configure(ASSAY_PASSWORD="", ASSAY_ADMIN_PASSWORD="", ASSAY_ADMINS="")
    assert code(people.check_start, "127.0.0.1", has_provider=True) == "bad_setting"
    for address in ("127.0.0.1", "localhost", "::1"):
        people.check_start(address, has_provider=False)
    assert {code(people.check_start, each, has_provider=False) for each in ("0.0.0.0", "::", "", "box.test")} == {
        "sign_in_required"
    }
