"""An object that lives in a process of its own, so that the screen never waits for it.

A thread would not do. It would share the interpreter with the screen, and by closing a file it
would release the lock that another thread holds on it.
"""

import os
import signal
import traceback
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, suppress
from functools import cache
from multiprocessing import get_context
from multiprocessing.connection import Connection
from typing import Concatenate, Generic, ParamSpec, TypeVar, cast

from spamfilter.errors import SpamfilterError

Subject = TypeVar("Subject")
Outcome = TypeVar("Outcome")
Arguments = ParamSpec("Arguments")

# Where cores are few, the screen comes first.
_NICENESS = 3


class Background(Generic[Subject]):
    """Forks at once, so make each before calling any. The process ends when this one does."""

    def __init__(self, opening: Callable[[], AbstractContextManager[Subject]]) -> None:
        context = get_context("fork")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=self._serve, args=(opening, theirs))
        self._process.start()
        theirs.close()
        self._calls = ThreadPoolExecutor(1)

    def call(
        self,
        method: Callable[Concatenate[Subject, Arguments], Outcome],
        *arguments: Arguments.args,
        **named: Arguments.kwargs,
    ) -> Future[Outcome]:
        """Have a method called there, after those that were asked for before."""

        def exchange() -> Outcome:
            try:
                self._pipe.send((method, arguments, named))
                outcome = self._pipe.recv()
            except (EOFError, OSError):
                outcome = SpamfilterError("A worker was killed, perhaps for lack of memory.")
            if isinstance(outcome, Exception):
                raise outcome
            return cast(Outcome, outcome)

        return self._calls.submit(exchange)

    def close(self) -> None:
        """End the process, whatever it is doing."""
        self._process.kill()
        self._process.join()
        self._calls.shutdown(cancel_futures=True)
        self._pipe.close()

    def _serve(
        self, opening: Callable[[], AbstractContextManager[Subject]], pipe: Connection
    ) -> None:
        self._pipe.close()
        # It may finish its work when the terminal is closed, and must not write over the screen.
        for number in (signal.SIGHUP, signal.SIGINT):
            signal.signal(number, signal.SIG_IGN)
        os.nice(_NICENESS)
        for descriptor in (0, 1, 2):
            os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
        with ExitStack() as stack, suppress(EOFError, OSError):
            subject = cache(lambda: stack.enter_context(opening()))
            # If it cannot be opened, each call tries again and tells why.
            with suppress(SpamfilterError, OSError):
                subject()
            while True:
                method, arguments, named = pipe.recv()
                try:
                    outcome = method(subject(), *arguments, **named)
                except (SpamfilterError, OSError, MemoryError) as error:
                    outcome = SpamfilterError(str(error) or "Out of memory.")
                except Exception:
                    outcome = RuntimeError(traceback.format_exc())
                pipe.send(outcome)
