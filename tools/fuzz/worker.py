"""What the workers of both fuzzers share."""

import re
import resource
import warnings
from pathlib import Path

from paddle import _C

SPARE_MEMORY = 2**29
CPP_LIBRARY_ERROR = re.compile(r"std::|vector::|basic_string|_M_|could not create")


def limit_resources() -> None:
    in_use = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (in_use + SPARE_MEMORY,) * 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    _C.set_thread_count(min(_C.cpu_info()["threads"], 2))  # Each takes memory and CPU time.
    warnings.simplefilter("ignore")
