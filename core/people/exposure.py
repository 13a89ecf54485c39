"""Checks that the server's address and sign-in settings allow it to start."""

from ipaddress import ip_address

from core.errors import AssayError
from core.people.sessions import passwords
from core.settings import settings
from core.translations import msg


def is_loopback(host: str) -> bool:
    """Return whether a host is loopback, with no look-up: another site can point its own name at 127.0.0.1."""
    host = host.lower().strip("[]").rstrip(".")
    try:
        address = ip_address(host)
    except ValueError:
        return host == "localhost" or host.endswith(".localhost")
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def check_start(address: str, *, has_provider: bool) -> None:
    given = passwords()
    if not (given or has_provider or is_loopback(address)):
        exposed = msg(
            "Other machines could reach Assay at {address}, so it needs a sign-in. "
            "Set ASSAY_PASSWORD and ASSAY_ADMIN_PASSWORD, or add an [auth] section to .streamlit/secrets.toml.",
            address=address,
        )
        raise AssayError("sign_in_required", exposed)
    if len(set(given.values())) < len(given):
        same = msg("ASSAY_ADMIN_PASSWORD must differ from ASSAY_PASSWORD, or everybody would be an admin.")
        raise AssayError("bad_setting", same)
    named = settings().admins.strip() or settings().admin_password or settings().default_role == "admin"
    if has_provider and not named:
        raise AssayError("bad_setting", msg("Nobody would be an admin. Put their email addresses in ASSAY_ADMINS."))
