"""Crash a piece of work at a chosen step."""

import itertools
import os
import traceback

DISK_CALLS = ("pwrite", "fsync", "ftruncate", "rename", "link", "unlink")
CRASHED = 9


def crashes(step, work, *arguments, calls=DISK_CALLS):
    """Run `work` in a child that dies at its Nth disk call. Tell whether it got that far."""
    if child := os.fork():
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert status in (0, CRASHED)
        return status == CRASHED
    steps = itertools.count()

    def fatal(name, real):
        def call(*given, **named):
            if next(steps) == step:
                if name == "pwrite":
                    descriptor, block, offset = given
                    real(descriptor, block[: len(block) // 2], offset)
                os._exit(CRASHED)
            return real(*given, **named)

        return call

    try:
        for name in calls:
            setattr(os, name, fatal(name, getattr(os, name)))
        work(*arguments)
        os._exit(0)
    except BaseException:
        traceback.print_exc()
        os._exit(1)
