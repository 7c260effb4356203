"""Keeps requests for a model on this machine away from any proxy."""

import os
import re
import socket
from contextlib import suppress
from urllib.parse import urlsplit

_LOOPBACK = ("localhost", ".localhost", "127.0.0.1", "127.0.0.0/8", "0.0.0.0", "::1")
_ADDRESS_VARIABLE = re.compile(r"API_BASE|BASE_URL|API_URL|ENDPOINT")


def direct_to_this_machine(api_base: str) -> dict[str, str]:
    """The variables that exempt this machine from the proxy, if there is one.

    A provider may read its address from any variable, so each such address is exempted.
    """
    from urllib.request import getproxies  # the idle daemon has no other use for an HTTP client

    proxies = getproxies()
    spellings = (value for name, value in os.environ.items() if name.lower() == "no_proxy")
    exempt = [host for value in spellings for host in re.split(r"[,\s]+", value) if host]
    if not proxies.keys() - {"no"}:
        return {}
    urls = [api_base, *(url for name, url in os.environ.items() if _ADDRESS_VARIABLE.search(name))]
    exempt += [*_LOOPBACK, *filter(None, map(local_host, urls))]
    hosts = "*" if "*" in exempt else ",".join(dict.fromkeys(exempt))
    # Python reads macOS's own proxy settings only while no variable is set, so they are repeated.
    repeated = {f"{scheme}_proxy": url for scheme, url in proxies.items()}
    return repeated | {"no_proxy": hosts, "NO_PROXY": hosts}


def local_host(url: str) -> str:
    """A URL's host if it is this machine, under whatever name. Otherwise ""."""
    with suppress(OSError, ValueError):
        if host := urlsplit(url).hostname:
            for family, kind, _, _, address in socket.getaddrinfo(host, 0, type=socket.SOCK_STREAM):
                with suppress(OSError), socket.socket(family, kind) as probe:
                    probe.bind(address)  # only an address of this machine can be bound
                    return host
    return ""
