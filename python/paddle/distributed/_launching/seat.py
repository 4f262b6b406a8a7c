"""What MPI's process manager starts in place of a rank. It is run by path, and loads no paddle.

It hands its line to the manager over to the launcher, which starts the real rank with it. Then it
stays, so that the manager can end the job by killing it, and the launcher by dropping it.
"""

import contextlib
import json
import os
import signal
import sys
from multiprocessing import connection, reduction

if __name__ == "__main__":
    with connection.Client(os.environ["PADDLE_LAUNCHER"]) as launcher:
        launcher.send_bytes(json.dumps(dict(os.environ)).encode())
        if "PMI_FD" in os.environ:
            reduction.send_handle(launcher, int(os.environ["PMI_FD"]), os.getppid())
        group = None
        try:
            group = int(launcher.recv_bytes())
            launcher.recv_bytes()
        except (EOFError, OSError):
            if group:  # The launcher may have been killed, and so unable to end the rank.
                with contextlib.suppress(ProcessLookupError):
                    os.killpg(group, signal.SIGKILL)
            sys.exit(1)
