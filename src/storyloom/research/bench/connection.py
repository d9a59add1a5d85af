"""Joins a Ray cluster, or starts one on this machine."""

import logging
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlsplit

from storyloom.errors import StoryloomError, first_line, needs_extra
from storyloom.research.problems import ResearchProblem

# Ray reads these variables when it is imported.
_LOOPBACK_ONLY = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
_FEW_RETRIES = {"RAY_NUM_REDIS_GET_RETRIES": "2"}  # The default of 20 takes over ten minutes.


@contextmanager
def connected(address: str) -> Iterator[None]:
    """Connects to Ray. The address `local` starts a cluster that lasts until the block ends."""
    variables = _LOOPBACK_ONLY if address == "local" else _FEW_RETRIES
    for name, value in variables.items():
        os.environ.setdefault(name, value)
    with needs_extra("ray", "Running on a cluster"):
        import ray

    try:
        if address not in ("local", "auto"):
            _check_reachable(address)
        ray.init(address, include_dashboard=False, logging_level=logging.ERROR, log_to_driver=False)
    except (OSError, ValueError, RuntimeError, ray.exceptions.RayError) as error:
        raise StoryloomError(
            f"Cannot reach Ray at {address}: {first_line(error)}.", ResearchProblem.RAY_UNREACHABLE
        ) from None
    try:
        yield
    finally:
        ray.shutdown()


def _check_reachable(address: str) -> None:
    parts = urlsplit(f"//{address}")
    if not (parts.hostname and parts.port) or parts.path:
        raise ValueError("that is not a host and a port")
    socket.create_connection((parts.hostname, parts.port), timeout=10).close()
