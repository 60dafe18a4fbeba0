"""Run a command, and write down the paths that it and its children touch.

    python -I -S tracer.py OUTPUT {filtered,detachable} COMMAND...

It works as `strace -f --seccomp-bpf` does, so it sees static programs too, and needs no root. A filtered
process stops only at calls that name a path, but cannot outlive us. A detachable one stops at every call.
This file stands alone and imports little, since it starts once for each cell.
"""

import contextlib
import ctypes
import json
import os
import signal
import stat
import struct
import sys
from collections.abc import Iterable

_CONT, _DETACH, _SYSCALL = 7, 17, 24  # ptrace's requests
_GETREGSET, _SEIZE, _INTERRUPT, _LISTEN = 0x4204, 0x4206, 0x4207, 0x4208
_FOLLOW_ALL = 0x9F  # syscall stops marked; fork, vfork, clone, exec and seccomp
_EXITKILL, _WALL, _AT_FDCWD, _ENOSYS = 0x100000, 0x40000000, -100, 38
_EVENT_EXEC, _EVENT_SECCOMP, _EVENT_STOP = 4, 7, 128
_OF_THE_KERNEL = ("/proc/", "/dev/", "/sys/")
_IO_URING_SETUP = 425  # refused, so that programs fall back on calls that we see
# Its kind, and the arguments with the folder and the name.
_Use = tuple[str, int | None, int | None]
# Each call, its number on x86-64 and on AArch64, and its uses.
_CALLS = """
    open          2    -  open - 0
    openat      257   56  open 0 1
    openat2     437  437  open2 0 1
    stat          4    -  stat - 0
    lstat         6    -  stat - 0
    access       21    -  stat - 0
    readlink     89    -  stat - 0
    chdir        80   49  stat - 0
    newfstatat  262   79  stat 0 1
    statx       332  291  stat 0 1
    readlinkat  267   78  stat 0 1
    faccessat   269   48  stat 0 1
    faccessat2  439  439  stat 0 1
    execve       59  221  execute - 0
    execveat    322  281  execute 0 1
    getdents     78    -  list 0 -
    getdents64  217   61  list 0 -
    truncate     76   45  write - 0
    mkdir        83    -  write - 0
    rmdir        84    -  write - 0
    creat        85    -  write - 0
    unlink       87    -  write - 0
    mknod       133    -  write - 0
    mkdirat     258   34  write 0 1
    mknodat     259   33  write 0 1
    unlinkat    263   35  write 0 1
    rename       82    -  read - 0   write - 0  write - 1
    renameat    264   38  read 0 1   write 0 1  write 2 3
    renameat2   316  276  read 0 1   write 0 1  write 2 3
    link         86    -  read - 0   write - 1
    linkat      265   37  read 0 1   write 2 3
    symlink      88    -  relink - 1
    symlinkat   266   36  relink 1 2
    chroot      161   51  contain - -
    pivot_root  155   41  contain - -
    mount       165   40  contain - -
    setns       308  268  contain - -
    ptrace      101  117  debug - -
"""
# Its column above, seccomp's name for it, and the registers of the call's number and its arguments.
_MACHINES = {
    "x86_64": (0, 0xC000003E, 15, (14, 13, 12, 7)),
    "aarch64": (1, 0xC00000B7, 8, (0, 1, 2, 3)),
}
_libc = ctypes.CDLL(None)
_libc.ptrace.argtypes = [ctypes.c_long] * 4
_libc.prctl.argtypes = [ctypes.c_long] * 5


def _calls(column: int) -> dict[int, list[_Use]]:
    def number(text: str) -> int | None:
        return None if text == "-" else int(text)

    rows = (line.split()[1:] for line in _CALLS.strip().splitlines())
    return {
        int(row[column]): [
            (row[at], number(row[at + 1]), number(row[at + 2])) for at in range(2, len(row), 3)
        ]
        for row in rows
        if row[column] != "-"
    }


def _strings(texts: "Iterable[bytes]") -> "ctypes.Array[ctypes.c_char_p]":
    ended = [*texts, None]
    return (ctypes.c_char_p * len(ended))(*ended)


def _signature(path: str) -> tuple[int, int, int] | None:
    with contextlib.suppress(OSError):
        return (status := os.stat(path)).st_ino, status.st_size, status.st_ctime_ns
    return None


def _is_privileged(path: str) -> bool:
    with contextlib.suppress(OSError):
        return bool(os.stat(path).st_mode & (stat.S_ISUID | stat.S_ISGID))
    return False


def _memory(pid: int, address: int, size: int) -> bytes:
    with open(f"/proc/{pid}/mem", "rb", buffering=0) as memory:
        return os.pread(memory.fileno(), size, address)


class Tracer:
    def __init__(self, is_filtered: bool) -> None:
        self._is_filtered = is_filtered
        self._machine = _MACHINES.get(os.uname().machine)
        column = self._machine[0] if self._machine else 0
        self._calls = _calls(column)
        self.uses: dict[str, dict[str, None]] = {
            k: {} for k in ("read", "stat", "list", "execute", "write", "found", "links")
        }
        self._resolved: set[str] = set()
        self._is_own: dict[str, bool] = {}  # whether all that a file holds is the command's work
        self.doubts: dict[str, None] = {}
        self._may_write: dict[str, tuple[int, int, int] | None] = {}  # as each was before

    def _filter(self) -> None:
        assert self._machine
        load, equals, give, trace = 0x20, 0x15, 0x06, 0x7FF00000
        rows = [
            (load, 0, 0, 4),
            (equals, 1, 0, self._machine[1]),
            (give, 0, 0, trace),
            (load, 0, 0, 0),
        ]
        answers = [
            *((number, trace) for number in self._calls),
            (_IO_URING_SETUP, 0x50000 | _ENOSYS),
        ]
        for number, answer in answers:
            rows += [(equals, 0, 1, number), (give, 0, 0, answer)]
        rows.append((give, 0, 0, 0x7FFF0000))
        code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *row) for row in rows))
        program = ctypes.create_string_buffer(struct.pack("HP", len(rows), ctypes.addressof(code)))
        _libc.prctl(38, 1, 0, 0, 0)  # no new privileges, which a filter needs
        _libc.prctl(22, 2, ctypes.addressof(program), 0, 0)

    def start(self, command: list[str]) -> int:
        waiting, go = os.pipe()
        if not (pid := os.fork()):
            if os.read(waiting, 1) == b"1" and self._is_filtered:
                self._filter()
            for number in (signal.SIGPIPE, signal.SIGXFSZ):  # which Python ignores
                signal.signal(number, signal.SIG_DFL)
            with open("/proc/self/environ", "rb") as given:  # Python adds to os.environ
                variables = given.read().split(b"\0")[:-1]
            # The C library's, which like a shell runs a script that has no #! line.
            _libc.execvpe(
                os.fsencode(command[0]), _strings(map(os.fsencode, command)), _strings(variables)
            )
            os._exit(127)
        options = _FOLLOW_ALL | _EXITKILL * self._is_filtered
        is_traced = bool(self._machine) and not _libc.ptrace(_SEIZE, pid, 0, options)
        if is_traced:
            _libc.ptrace(_INTERRUPT, pid, 0, 0)
        os.write(go, b"%d" % is_traced)
        return pid

    def _use(self, pid: int, use: _Use, arguments: list[int]) -> None:
        kind, folder_at, name_at = use
        if kind in ("contain", "debug"):
            self.doubts[kind] = None
            return
        name = ""
        if name_at is not None:
            name = os.fsdecode(_memory(pid, arguments[name_at], 4096).partition(b"\0")[0])
            if not name and kind != "execute":  # it asks about a file that is open already
                return
        if not name.startswith("/"):
            folder = _AT_FDCWD if folder_at is None else ctypes.c_int(arguments[folder_at]).value
            base = os.readlink(
                f"/proc/{pid}/cwd" if folder == _AT_FDCWD else f"/proc/{pid}/fd/{folder}"
            )
            name = f"{base}/{name}" if name else base
        if kind == "relink":
            kind = "write"
            self._resolved.clear()
        is_replaced = kind == "write"
        if kind.startswith("open") and name_at is not None:
            flags = arguments[name_at + 1]
            flags = int.from_bytes(_memory(pid, flags, 8), "little") if kind == "open2" else flags
            is_replaced = bool(flags & (os.O_TRUNC | os.O_EXCL))
            kind = "write" if is_replaced or flags & os.O_WRONLY else "read"
            kind = "stat" if flags & (os.O_PATH | os.O_DIRECTORY) else kind
            # Fortran and SQLite open every file so.
            if kind == "read" and flags & (os.O_RDWR | os.O_CREAT):
                self._may_write.setdefault(name, _signature(name))
        elif kind == "execute" and _is_privileged(name):
            self.doubts["privileged"] = None
            if not self._is_filtered:  # or it would start without its privileges
                _libc.ptrace(_DETACH, pid, 0, 0)
        self.uses[kind][name] = None
        file = os.path.normpath(name)
        is_followed = use[0] not in ("write", "relink") and not name.startswith(_OF_THE_KERNEL)
        if is_followed and name not in self._resolved:
            self._resolved.add(name)
            if (real := os.path.realpath(name)) != file:  # now, as the link may not last
                self.uses["links"][f"{name}\0{real}"] = None
        if kind == "write" and use[0].startswith(
            "open"
        ):  # which follows a link, as unlink does not
            self.uses["write"][os.path.realpath(name)] = None
        if kind in ("read", "execute", "write"):
            self._is_own[file] = is_replaced or self._is_own.get(file) or not os.path.isfile(name)
            if kind != "write" and not self._is_own[file]:
                self.uses["found"][name] = None

    def _at_a_call(self, pid: int) -> None:
        assert self._machine
        registers = (ctypes.c_long * 34)()
        vector = (ctypes.c_long * 2)(ctypes.addressof(registers), ctypes.sizeof(registers))
        if _libc.ptrace(_GETREGSET, pid, 1, ctypes.addressof(vector)):
            return  # it was killed
        column, _, number_at, arguments_at = self._machine
        if vector[1] < 200:
            self.doubts["unreadable"] = None  # a 32-bit process
        elif self._is_filtered or (registers[7] == 0 if column else registers[10] == -_ENOSYS):
            for use in self._calls.get(registers[number_at], ()):
                self._use(pid, use, [registers[at] for at in arguments_at])

    def _after_exec(self, pid: int) -> None:
        """The kernel opens a script's interpreter and the dynamic linker by itself."""
        with open(f"/proc/{pid}/maps", errors="surrogateescape") as maps:
            self.uses["read"] |= {line[line.index("/") : -1]: None for line in maps if "/" in line}

    def follow(self, first: int) -> int:
        """Returns its exit status."""
        alive = set()
        while True:
            pid, status = os.waitpid(-1, _WALL)
            if not os.WIFSTOPPED(status):
                alive.discard(pid)
                if pid == first:
                    break
                continue
            alive.add(pid)
            event, sent = status >> 16, os.WSTOPSIG(status)
            is_a_call = event == _EVENT_SECCOMP or sent == signal.SIGTRAP | 0x80
            try:
                if is_a_call:
                    self._at_a_call(pid)
                elif event == _EVENT_EXEC:
                    self._after_exec(pid)
            except PermissionError:
                self.doubts["unreadable"] = None
            except OSError:  # a bad address or descriptor, so the call fails too
                pass
            if event == _EVENT_STOP and sent != signal.SIGTRAP:  # by SIGSTOP and the like
                _libc.ptrace(_LISTEN, pid, 0, 0)
            else:
                resume = _CONT if self._is_filtered else _SYSCALL
                _libc.ptrace(resume, pid, 0, 0 if event or is_a_call else sent)
        if not self._is_filtered and any(os.path.exists(f"/proc/{pid}/cwd") for pid in alive):
            self.doubts["daemon"] = None
        if not self.uses["execute"]:
            self.doubts["refused"] = None
        self.uses["write"] |= {
            own: None
            for p, was in self._may_write.items()
            if _signature(p) != was
            for own in (p, os.path.realpath(p))
        }
        code = os.waitstatus_to_exitcode(status)
        return code if code >= 0 else 128 - code


if __name__ == "__main__":
    tracer = Tracer(sys.argv[2] == "filtered")
    exit_status = tracer.follow(tracer.start(sys.argv[3:]))
    with open(sys.argv[1], "w") as output:
        json.dump(
            {kind: [*found] for kind, found in (tracer.uses | {"doubts": tracer.doubts}).items()},
            output,
        )
    sys.exit(exit_status)
