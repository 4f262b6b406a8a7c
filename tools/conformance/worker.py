"""A side's process. It calls functions of this package as asked, and pickles their results back.

Files named `*_side.py` run in here, under whichever `paddle` or `torch` this Python has.
"""

import importlib
import os
import pickle
import sys
import tempfile
import traceback
import warnings


def describe(error: BaseException) -> str:
    """One line: the error, and the file that raised it."""
    frame = traceback.extract_tb(error.__traceback__)[-1]
    message = " ".join(str(error).split())[:400]
    return f"{type(error).__name__}: {message} ({os.path.basename(frame.filename)}:{frame.lineno})"


def refuse_network(event: str, arguments: tuple[object, ...]) -> None:
    """An audit hook. Some models and examples would download weights or data by default."""
    is_remote = event == "socket.connect" and isinstance(arguments[1], tuple)
    if is_remote or event in ("socket.getaddrinfo", "socket.gethostbyname"):
        raise RuntimeError("this check must not use the network")


def main() -> None:
    # Code under test may read and print, so the pipes move out of its way.
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.path[1:1] = sys.argv[1:]  # Folders of packages, which win over the side's own.
    warnings.simplefilter("ignore")
    if not os.environ.get("CONFORMANCE_ONLINE"):
        sys.addaudithook(refuse_network)
    while requests.peek(1):
        module, function, arguments = pickle.load(requests)
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            try:
                side = importlib.import_module(f"tools.conformance.{module}")
                reply = True, getattr(side, function)(*arguments)
            except (Exception, SystemExit) as error:
                traceback.print_exc()
                reply = False, describe(error)
            os.chdir(os.path.dirname(folder))
        replies.write(pickle.dumps(reply))
        replies.flush()


if __name__ == "__main__":
    main()
