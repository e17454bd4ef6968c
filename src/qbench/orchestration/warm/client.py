"""Pass the running script to the server. Every job pays for this module's imports."""

import json
import os
import select
import socket
import sys
from contextlib import suppress
from pathlib import Path

from qbench.orchestration.warm import ADDRESS_VARIABLE, STARTED, STREAMS, SUCCEEDED

SECONDS_TO_TIDY_UP = 2


def hand_over() -> None:
    """Have the server run this script from its start, and exit. Return if there is no server."""
    # Removed, so that the script does not pass itself on a second time.
    address = os.environ.pop(ADDRESS_VARIABLE, None)
    if address is None:
        return
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            if not _is_accepted(connection, address):
                return
            # Up to the end of the stream, which comes when the fork has ended.
            outcome = connection.makefile("rb").read()
        except KeyboardInterrupt:
            # The fork got the same Ctrl-C, and is killed as soon as this process ends.
            with suppress(KeyboardInterrupt):
                select.select([connection], [], [], SECONDS_TO_TIDY_UP)
            os._exit(130)
    os._exit(0 if outcome == SUCCEEDED else 1)


def _is_accepted(connection: socket.socket, address: str) -> bool:
    request = {"script": sys.argv[0], "folder": str(Path.cwd()), "environment": dict(os.environ)}
    # Nothing is written to this pipe. It closes when this process ends, however that happens.
    lifeline, _ = os.pipe()
    try:
        connection.connect(address)
        socket.send_fds(connection, [b"\n"], [lifeline, *STREAMS])
        connection.sendall(json.dumps(request).encode() + b"\n")
        return connection.recv(1) == STARTED
    except OSError:
        return False
