"""People: how they sign in, their roles, and their API tokens. docs/sign-in.md has the rules."""

from core.people.api_tokens import Token, create_token, holding, revoke_token, tokens
from core.people.credentials import Identity
from core.people.exposure import check_start, is_loopback
from core.people.roster import Person, listed, role_of, set_role
from core.people.sessions import SESSION_DAYS, by_password, by_provider, in_session, passwords, sign_out
from core.store.names import known_as, name_key
