"""Pass the running script to the server. Every job pays for this module's imports."""

import json
import os
import select
import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path

from qbench.orchestration.warm import ADDRESS_VARIABLE, STREAMS, SUCCEEDED
from qbench.support.lifeline import Lifeline, when_cut

SECONDS_TO_TIDY_UP = 2


def hand_over() -> None:
    """Have the server run this script from its start, and exit. Return if there is no server."""
    # Removed, so that the script does not pass itself on a second time.
    if (address := os.environ.pop(ADDRESS_VARIABLE, None)) is None:
        return
    with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb", 0) as reply:
        try:
            connection.connect(address)
            lifeline = Lifeline(Path(address).parent)
            request = sys.argv[0], str(Path.cwd()), os.environ | lifeline.environment
            socket.send_fds(connection, [b"\n"], STREAMS)
            connection.sendall(json.dumps(request).encode() + b"\n")
            fork = int(reply.readline())
        except (OSError, ValueError):
            return
        when_cut(lifeline.cut)
        try:
            # Up to the end of the stream, which comes when the fork has ended.
            os._exit(0 if reply.read() == SUCCEEDED else 1)
        except KeyboardInterrupt:
            # The fork got the same Ctrl-C, but compiled code does not heed it.
            with suppress(KeyboardInterrupt, ProcessLookupError):
                if not select.select([connection], [], [], SECONDS_TO_TIDY_UP)[0]:
                    os.kill(fork, signal.SIGKILL)
            os._exit(130)
