"""How launchers that were started apart, one on each node, make one job.

The first node serves XML-RPC at the master's address. Once all have come, it starts Hydra, MPICH's
process manager, in the mode that leaves it to each node to start its own proxy.
"""

from __future__ import annotations

import contextlib
import errno
import http.client
import ipaddress
import itertools
import os
import signal
import socket
import socketserver
import subprocess
import threading
import time
import uuid
import xmlrpc.client
import xmlrpc.server
from typing import Any

from paddle.distributed._launching.node import POLL_S, SEAT, LaunchError, find_program, in_thread
from paddle.distributed._launching.script import die_with_parent

_ANSWER_S = 2
_SILENCE_S = 10
_NO_ANSWER = (OSError, http.client.HTTPException)


class _Server(socketserver.ThreadingMixIn, xmlrpc.server.SimpleXMLRPCServer):
    daemon_threads = True
    request_queue_size = 1024


class _Transport(xmlrpc.client.Transport):
    def make_connection(self, host: Any) -> http.client.HTTPConnection:
        connection = super().make_connection(host)
        connection.timeout = _ANSWER_S
        return connection


class Master:
    """What the first node serves."""

    def __init__(self, server: _Server, host: str, nodes: int, job: str) -> None:
        self._server, self._host, self._nodes, self._job = server, host, nodes, job
        self._lock = threading.Lock()
        self._members: dict[str, tuple[int, int]] = {}  # The rank asked for, and the processes.
        self._heard: dict[str, float] = {}
        self._plans: dict[str, dict[str, Any]] = {}
        self._hydra: subprocess.Popen[str] | None = None
        self._left: set[str] = set()
        self._cause = ""
        served: list[Any] = [self.join, self.leave]
        for function in served:
            server.register_function(function)

    def serve(self) -> None:
        in_thread(lambda: self._server.serve_forever(POLL_S))

    def join(self, member: str, job: str, nodes: int, rank: int, count: int) -> dict[str, Any]:
        """The node's plan, or a refusal, or nothing while some are missing."""
        with self._lock:
            if (job, nodes) != (self._job, self._nodes):
                return {"refusal": f"the master runs job {self._job!r} on {self._nodes} nodes"}
            self._heard[member] = now = time.monotonic()
            if not self._hydra:  # A launcher that was killed as it waited gives up its place.
                members = self._members.items()
                self._members = {m: x for m, x in members if now - self._heard[m] < _SILENCE_S}
            if member not in self._members:
                if len(self._members) == nodes:
                    return {"refusal": f"the master has its {nodes} nodes already"}
                if rank >= 0 and any(rank == taken for taken, _ in self._members.values()):
                    return {"refusal": f"another node has --rank {rank}"}
                self._members[member] = rank, count
            return self._plans.get(member, {})

    def start_if_complete(self) -> None:
        with self._lock:
            if self._hydra or len(self._members) < self._nodes:
                return
            asked = {rank: member for member, (rank, _) in self._members.items() if rank >= 0}
            rest = (member for member, (rank, _) in self._members.items() if rank < 0)
            order = [asked.get(rank) or next(rest) for rank in range(self._nodes)]
            counts = [self._members[member][1] for member in order]
            for rank, arguments in enumerate(self._start_hydra(counts)):
                first, size = sum(counts[:rank]), sum(counts)
                self._plans[order[rank]] = {"first": first, "size": size, "proxy": arguments}

    def _start_hydra(self, counts: list[int]) -> list[list[str]]:
        """The arguments of each node's proxy. The names of the hosts only tell them apart."""
        hosts = ",".join(f"node{rank}.invalid:{count}" for rank, count in enumerate(counts))
        command = [find_program("mpiexec.hydra"), "-launcher", "manual", "-rmk", "user"]
        command += ["-genvnone", "-wdir", "/", "-disable-hostname-propagation"]
        command += ["-localhost", self._host, "-hosts", hosts, "-n", str(sum(counts)), *SEAT]
        self._hydra = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
            preexec_fn=die_with_parent,
        )
        assert self._hydra.stdout is not None
        lines = list(itertools.takewhile(lambda x: "HYDRA_LAUNCH_END" not in x, self._hydra.stdout))
        in_thread(self._hydra.stdout.read)
        proxies = [x[x.index("--control-port") :].split() for x in lines if "--control-port" in x]
        if len(proxies) != len(counts):
            raise LaunchError(f"{command[0]} did not start\n{''.join(lines)}")
        return proxies

    def leave(self, member: str, cause: str) -> str:
        """Notes why a node has ended, if it failed of itself. Gives the first such cause."""
        with self._lock:
            if not self._hydra:
                self._members.pop(member, None)
            elif member in self._members:
                self._left.add(member)
                self._cause = self._cause or cause
            return self._cause

    def close(self, has_failed: bool) -> str:
        """Waits until the others have ended, or after a failure, until they have heard why."""
        try:
            if self._hydra and not has_failed:
                self._hydra.wait()
        finally:
            if self._hydra and self._hydra.poll() is None:
                os.killpg(self._hydra.pid, signal.SIGKILL)
                self._hydra.wait()
        deadline = time.monotonic() + _ANSWER_S
        while self._hydra and len(self._left) < self._nodes and time.monotonic() < deadline:
            time.sleep(POLL_S)
        time.sleep(POLL_S)  # For the last answer to go out.
        self._server.shutdown()
        self._server.server_close()
        return self._cause


def _interface(host: str) -> str:
    """Many a machine resolves its own name to loopback, where no other node would reach it."""
    address = socket.gethostbyname(host)
    is_misled = host not in (address, "localhost") and ipaddress.ip_address(address).is_loopback
    return "" if is_misled else address


class Meeting:
    """One launcher's part. It is the master if it may be, and the address is its own and free."""

    def __init__(self, host: str, port: int, nodes: int, rank: int, job: str, count: int) -> None:
        self._address, self._member = f"{host}:{port}", uuid.uuid4().hex
        self._request = self._member, job, nodes, rank, count
        self._master: Master | None = None
        self._calls: Any = xmlrpc.client.ServerProxy(f"http://{self._address}", _Transport())
        if rank <= 0:
            try:
                server = _Server((_interface(host), port), logRequests=False)
            except OSError as error:
                # A name may not resolve until its host is up.
                is_elsewhere = error.errno in (errno.EADDRINUSE, errno.EADDRNOTAVAIL)
                if rank == 0 or not (is_elsewhere or isinstance(error, socket.gaierror)):
                    raise LaunchError(
                        f"the first node cannot serve {self._address}: {error}"
                    ) from None
            else:
                self._calls = self._master = Master(server, host, nodes, job)
                self._request = self._member, job, nodes, 0, count
                self._master.join(*self._request)
                self._master.serve()

    def plan(self, limit_s: float) -> tuple[int, int, list[str]]:
        """This node's first rank, the job's size, and the command of this node's proxy."""
        proxy, deadline = find_program("hydra_pmi_proxy"), time.monotonic() + limit_s
        while time.monotonic() < deadline:
            if self._master:
                self._master.start_if_complete()
            answer = {}
            with contextlib.suppress(*_NO_ANSWER):
                answer = self._calls.join(*self._request)
            if "refusal" in answer:
                raise LaunchError(f"cannot join {self._address}: {answer['refusal']}")
            if answer:
                return answer["first"], answer["size"], [proxy, *answer["proxy"]]
            time.sleep(2 * POLL_S)
        raise LaunchError(f"the nodes did not all meet at {self._address} in {limit_s:g} seconds")

    def leave(self, cause: str) -> str:
        """Reports this node's own failure, if any, and gives the job's first."""
        with contextlib.suppress(*_NO_ANSWER):
            return self._calls.leave(self._member, cause) or cause
        return cause

    def close(self, has_failed: bool) -> str:
        """The failure of a node that outlasted this one, if this is the master."""
        return self._master.close(has_failed) if self._master else ""
