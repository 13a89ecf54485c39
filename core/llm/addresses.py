"""Where a request may go, and by which route: the address guard, proxies and certificate authorities."""

import ipaddress
import os
import socket
import ssl
import urllib.request
from contextlib import suppress
from functools import cache

from yarl import URL

from core.errors import AssayError
from core.llm.faults import CallError, Fault
from core.settings import settings
from core.translations import msg

# The cloud metadata services that stand outside the link-local ranges.
METADATA_HOSTS = {"metadata.google.internal", "metadata.goog", "metadata.tencentyun.com"}
METADATA_ADDRESSES = {
    ipaddress.ip_address(address)
    for address in ("100.100.100.200", "100.96.0.96", "168.63.129.16", "192.0.0.192", "fd00:ec2::254", "fd20:ce::254")
}
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


def parse_url(text: str) -> URL:
    try:
        url = URL(text.strip())
        usable = url.scheme in ("http", "https") and url.host and url.port and not set(url.host) & set(" {}")
    except ValueError:
        usable = False
    if not usable:
        raise AssayError("invalid_url", msg("The URL must start with http:// or https://, followed by a host."))
    if url.user or url.password:
        raise AssayError("invalid_url", msg("Take the user name and password out of the URL, and give a key instead."))
    return url


def origin(url: str) -> str:
    """Return a URL's scheme, host and port, which is what a key is entered for."""
    parsed = parse_url(url)
    return f"{parsed.scheme}://{parsed.host_subcomponent}:{parsed.port}"


def check_host(host: str) -> None:
    """Refuse a link-local or cloud-metadata host, however it is spelled. It looks nothing up."""
    if not settings().allow_link_local and _is_guarded(host.lower().strip("[]").rstrip(".")):
        raise AssayError(
            "address_refused",
            msg(
                "{host} is a link-local or cloud-metadata address. The setting ASSAY_ALLOW_LINK_LOCAL allows it.",
                host=host,
            ),
        )


def _is_guarded(host: str) -> bool:
    address: ipaddress.IPv4Address | ipaddress.IPv6Address
    try:
        # inet_aton reads the decimal, octal and hexadecimal spellings too.
        address = ipaddress.ip_address(host.partition("%")[0] if ":" in host else socket.inet_aton(host))
    except (OSError, ValueError):
        return host in METADATA_HOSTS
    if isinstance(address, ipaddress.IPv6Address) and (address.ipv4_mapped or address in _NAT64):
        address = ipaddress.IPv4Address(address.packed[-4:])
    return address.is_link_local or address in METADATA_ADDRESSES


def route(url: URL, direct: bool = False) -> tuple[str | None, ssl.SSLContext | bool]:
    """Return the proxy and the trusted authorities for a URL. Slow the first time, so keep it off the loop."""
    proxy = None if direct else _proxy(url)
    return proxy, url.scheme == "http" or trusted()


def trusted() -> ssl.SSLContext:
    return _trusting(tuple(os.environ.get(name) for name in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")))


def _proxy(url: URL) -> str | None:
    proxies, host = urllib.request.getproxies(), url.host or ""
    setting = url.scheme if url.scheme in proxies else "all"
    if setting not in proxies or _in_a_range(host, proxies.get("no", "")):
        return None
    if urllib.request.proxy_bypass(f"{host}:{url.port}"):
        return None
    scheme, _, address = proxies[setting].rpartition("://")
    if scheme.lower() not in ("", "http", "https"):
        unspoken = msg(
            "{variable} names a {scheme} proxy, but only HTTP proxies work. Name one, or add {host} to NO_PROXY.",
            variable=f"{setting.upper()}_PROXY",
            scheme=scheme,
            host=host,
        )
        raise CallError(Fault.unreachable, unspoken)
    return f"{scheme or 'http'}://{address}"


def _in_a_range(host: str, no_proxy: str) -> bool:
    """Say whether NO_PROXY lists this address in a range such as 10.0.0.0/8, which urllib doesn't read."""
    for entry in no_proxy.replace(",", " ").split():
        with suppress(ValueError):
            if ipaddress.ip_address(host) in ipaddress.ip_network(entry.strip("[]"), strict=False):
                return True
    return False


@cache
def _trusting(files: tuple[str | None, ...]) -> ssl.SSLContext:
    context = ssl.create_default_context()
    for file in set(filter(None, files)):
        try:
            context.load_verify_locations(file)
        except OSError:
            unreadable = msg("The certificate authority file {file} can't be read.", file=file)
            raise CallError(Fault.unreachable, unreadable) from None
    return context
