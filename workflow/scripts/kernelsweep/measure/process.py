"""Run one program, time it, keep what it printed, and leave no process behind."""

import contextlib
import ctypes
import functools
import os
import resource
import selectors
import shutil
import signal
import subprocess
import threading
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

import psutil

from kernelsweep.measure.memory import MemoryMeter
from kernelsweep.model.sample import KEPT_BYTES, LEFT_OUT, Finished

_PR_SET_CHILD_SUBREAPER = 36
# Linux counts a parent's memory in its child's peak, so a small shell forks the program and
# exits. We adopt the orphan, which waits for its standard input to close, and start the clock.
# A shell's background job ignores SIGINT and SIGQUIT. Bash can undo that, and dash cannot.
_LAUNCHER = 'exec 3<&0; { trap - INT QUIT; read -r _ <&3; exec 3<&-; exec "$@"; } & echo $!'
_BASH = shutil.which("bash") or "bash"


class Stream:
    """Keeps both ends of a long output."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._kept = bytearray()
        self._dropped = 0

    def add(self, data: bytes) -> None:
        self._kept += data
        if len(self._kept) > 16 * self._limit:
            self._trim()

    def _trim(self) -> None:
        self._dropped += max(0, len(self._kept) - 2 * self._limit)
        del self._kept[self._limit : -self._limit]

    def text(self) -> str:
        self._trim()
        kept = bytes(self._kept)
        if self._dropped:
            # Whole lines only: a number that was cut must not be read as a shorter one.
            head = kept[: kept.rfind(b"\n", 0, self._limit) + 1]
            tail = kept[self._limit :].partition(b"\n")[2] or b"..." + kept[-4096:]
            missing = self._dropped + len(kept) - len(head) - len(tail)
            kept = head + f"{LEFT_OUT.format(missing)}\n".encode() + tail
        return kept.decode(errors="surrogateescape")


class _Waiter:
    """Stops the clock when the process ends, then closes a pipe to say so.

    A pidfd would do, but cluster kernels before 5.3 have none.
    """

    def __init__(self, pid: int) -> None:
        self.result: tuple[float, int, resource.struct_rusage] | None = None
        self.done, self._signal = os.pipe()
        threading.Thread(target=self._wait, args=(pid,), daemon=True).start()

    def _wait(self, pid: int) -> None:
        with contextlib.suppress(ChildProcessError):  # after Ctrl-C, the clean-up may reap it first
            _, status, usage = os.wait4(pid, 0)
            self.result = (time.perf_counter(), status, usage)
        os.close(self._signal)

    def close(self) -> None:
        os.close(self.done)


def _kill_leftovers(group: int, others: Collection[psutil.Process]) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.killpg(group, signal.SIGKILL)
    _kill_children(others)  # daemons have left the group, but they are our children now


def _kill_children(others: Collection[psutil.Process]) -> None:
    while children := [child for child in _children() if child not in others]:
        for child in children:
            with contextlib.suppress(psutil.NoSuchProcess, ChildProcessError):
                child.kill()
                os.waitpid(child.pid, 0)


def _children() -> list[psutil.Process]:
    try:
        os.waitid(os.P_ALL, 0, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    except ChildProcessError:  # the usual case, and much quicker than reading /proc
        return []
    return psutil.Process().children()


@functools.cache
def _watchdog() -> int:
    """A pipe to a shell that kills the last process group named on it, if we are killed outright."""
    read, write = os.pipe()
    script = 'exec 3<&0; { while read -r line <&3; do last=$line; done; [ -z "$last" ] || kill -9 "-$last"; } &'
    subprocess.run(
        ["/bin/sh", "-c", script],
        stdin=read,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    os.close(read)
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)  # only now, or we would adopt it
    return write


def _stop_ignoring_signals() -> None:
    """A child would inherit that, as under nohup. It does not inherit a handler."""
    signal.pthread_sigmask(signal.SIG_SETMASK, [])
    for number in (
        signal.SIGINT,
        signal.SIGQUIT,
        signal.SIGHUP,
        signal.SIGTERM,
        signal.SIGUSR1,
        signal.SIGUSR2,
    ):
        if signal.getsignal(number) is signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@contextlib.contextmanager
def leaving_no_daemon() -> Iterator[None]:
    """Those that a `setup` starts live until the block ends."""
    _watchdog()
    others = _children()
    try:
        yield
    finally:
        _kill_children(others)


def run(
    command: Sequence[str],
    environment: Mapping[str, str],
    timeout_s: float,
    cpus: Collection[int] = (),
    folder: Path | None = None,
    kept_bytes: int = KEPT_BYTES,
) -> Finished:
    watchdog = _watchdog()
    _stop_ignoring_signals()
    others = _children()
    pipe = subprocess.PIPE
    with subprocess.Popen(
        [_BASH, "--posix", "--norc", "-c", _LAUNCHER, "sh", *command],
        bufsize=0, stdin=pipe, stdout=pipe, stderr=pipe,
        env=environment, cwd=folder, start_new_session=True,
    ) as shell:  # fmt: skip
        try:
            os.write(watchdog, b"%d\n" % shell.pid)
            return _watch(shell, timeout_s, cpus, others, kept_bytes)
        finally:
            _kill_leftovers(shell.pid, others)
            os.write(watchdog, b"\n")


def _watch(
    shell: subprocess.Popen[bytes],
    timeout_s: float,
    cpus: Collection[int],
    others: list[psutil.Process],
    kept_bytes: int,
) -> Finished:
    assert shell.stdin and shell.stdout and shell.stderr
    os.waitpid(shell.pid, 0)
    shell.returncode = 0
    pid = int(shell.stdout.readline())
    if cpus:
        os.sched_setaffinity(pid, cpus)
    streams = {
        shell.stdout.fileno(): Stream(kept_bytes),
        shell.stderr.fileno(): Stream(KEPT_BYTES),
    }
    with selectors.DefaultSelector() as selector, contextlib.closing(_Waiter(pid)) as waiter:
        for descriptor in (*streams, waiter.done):
            selector.register(descriptor, selectors.EVENT_READ)
        memory = MemoryMeter({other.pid for other in others})
        start = time.perf_counter()
        shell.stdin.close()
        timed_out = False
        while selector.get_map():
            left = None if timed_out or waiter.result else start + timeout_s - time.perf_counter()
            if left is not None and left <= 0:
                timed_out = True
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
                continue
            for key, _ in selector.select(left and min(left, memory.poll())):
                if data := os.read(key.fd, 1 << 16):
                    streams[key.fd].add(data)
                    continue
                selector.unregister(key.fd)
                if key.fd == waiter.done:
                    _kill_leftovers(shell.pid, others)  # they would hold the pipes open
    assert waiter.result
    end, status, usage = waiter.result
    stdout, stderr = (stream.text() for stream in streams.values())
    cpu_s = usage.ru_utime + usage.ru_stime
    peak_bytes = max(usage.ru_maxrss * 1024, memory.peak_bytes)
    code = os.waitstatus_to_exitcode(status)
    return Finished(code, timed_out, end - start, cpu_s, peak_bytes, stdout, stderr)
