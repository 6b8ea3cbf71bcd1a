"""Runs a command one instruction at a time, and prints the addresses that it reaches.

They come as two JSON lists: of its threads and forks, which are followed until they execute another
program, and of the process itself.
"""

import ctypes
import json
import os
import signal
import sys

TRACEME, SINGLESTEP, DETACH, SETOPTIONS, GETSIGINFO = 0, 9, 17, 0x4200, 0x4202
FOLLOW_FORKS_AND_REPORT_EXEC = 0x1E
EXEC_EVENT = 4
THREADS_TOO = 0x40000000
# Which word of a `siginfo_t` holds the address.
ADDRESS = 2

ptrace = ctypes.CDLL(None).ptrace
ptrace.argtypes = [ctypes.c_long, ctypes.c_long, ctypes.c_void_p, ctypes.c_void_p]


def trace(argv: list[str]) -> tuple[int, list[list[int]]]:
    """The command's wait status, and the addresses."""
    first = os.fork()
    if first == 0:
        ptrace(TRACEME, 0, None, None)
        os.execv(argv[0], argv)
    os.waitpid(first, 0)
    ptrace(SETOPTIONS, first, None, FOLLOW_FORKS_AND_REPORT_EXEC)
    ptrace(SINGLESTEP, first, None, None)

    own: set[int] = set()
    others: set[int] = set()
    details = (ctypes.c_ulong * 16)()
    while True:
        task, status = os.waitpid(-1, THREADS_TOO)
        if not os.WIFSTOPPED(status):
            if task == first:
                return status, [list(others), list(own)]
        elif status >> 16 == EXEC_EVENT:
            ptrace(DETACH, task, None, None)
        elif os.WSTOPSIG(status) in (signal.SIGTRAP, signal.SIGSTOP):
            ptrace(GETSIGINFO, task, None, details)
            (own if task == first else others).add(details[ADDRESS])
            ptrace(SINGLESTEP, task, None, None)
        else:
            ptrace(SINGLESTEP, task, None, os.WSTOPSIG(status))


if __name__ == "__main__":
    ending, reached = trace(sys.argv[1:])
    print(json.dumps(reached))
    sys.exit(os.waitstatus_to_exitcode(ending))
