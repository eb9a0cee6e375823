"""The library's contexts, each with a thread for its calls. The caller's thread waits, so that
Ctrl-C reaches it, and meanwhile does the errands that only it can."""

import contextlib
import ctypes as c
import os
import queue
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from . import _native
from ._native import LogKind, Status

MOST_IDLE = 4


class Settings(NamedTuple):
    backend: str | None
    gpu: int
    threads: int
    memory: int


def check_communicator(comm: Any) -> int:
    """Gives the address of its handle."""
    mpi = sys.modules.get("mpi4py.MPI")
    if not mpi or not isinstance(comm, mpi.Comm):
        raise TypeError(f"comm must be a communicator of mpi4py, and is {type(comm).__name__}")
    built_on = c.create_string_buffer(256)
    _native.library().rb_mpi_version(built_on, c.c_size_t(len(built_on)))
    ours, theirs = built_on.value.decode(), mpi.Get_library_version().replace("\t", " ")
    if ours and not theirs.startswith(ours):
        raise ValueError(
            f"mpi4py runs on {theirs.splitlines()[0].split(',')[0]}, but rowblock on {ours}; "
            "build both with the same mpicc"
        )
    if mpi.Is_initialized() and mpi.Query_thread() < mpi.THREAD_SERIALIZED:
        raise ValueError("rowblock calls MPI from a thread; leave mpi4py.rc.thread_level as it was")
    return int(mpi._addressof(comm))


class Context:
    def __init__(self, settings: Settings, communicator: int | None) -> None:
        self.settings, self.process = settings, os.getpid()
        self.handle = c.c_void_p()
        self.warnings: list[str] = []
        self.on_progress: Callable[[float], None] = lambda _: None
        self.options = _native.ContextOptions(
            communicator=communicator,
            scratch_folder=tempfile.gettempdir(),
            log=_native.Log(self.log),
            progress=_native.Progress(lambda _, done: self.on_progress(done)),
            **settings._asdict(),
        )
        self.calls: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self.thread = threading.Thread(target=self.work, name="rowblock", daemon=True)
        self.thread.start()
        self.is_reusable = communicator is None
        self.errands: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self.is_interrupted = False

    def log(self, _: int, kind: int, text: bytes) -> None:
        if kind == LogKind.WARNING:
            self.warnings.append(text.decode(errors="replace"))
        elif kind == LogKind.FATAL:
            print("rowblock:", text.decode(errors="replace"), file=sys.stderr, flush=True)

    def work(self) -> None:
        while call := self.calls.get():
            call()
            del call  # with the arrays that it holds
        _native.library().rb_context_destroy(self.handle)

    def run(self, function: Callable[[c.c_void_p], int]) -> Status:
        """The library may write to the caller's arrays until the call ends, so even after Ctrl-C
        this waits for that."""
        outcome: list[int | BaseException] = []
        has_ended = threading.Event()

        def call() -> None:
            try:
                outcome.append(self.open() or function(self.handle))
            except BaseException as failure:
                outcome.append(failure)
            has_ended.set()
            self.errands.put(None)

        try:
            self.calls.put(call)
            while errand := self.errands.get():
                errand()
        except BaseException:
            self.is_interrupted, self.is_reusable = True, False
            while not has_ended.is_set():
                with contextlib.suppress(KeyboardInterrupt):
                    self.stop()
                    has_ended.wait(0.05)
            raise
        if isinstance(outcome[0], BaseException):
            raise outcome[0]
        return Status(outcome[0])

    def on_caller(self, function: Callable[[], bool]) -> bool:
        """For the library's threads. False also if the caller has been interrupted."""
        answer: queue.SimpleQueue[bool] = queue.SimpleQueue()
        self.errands.put(lambda: answer.put(function()))
        while not self.is_interrupted:
            with contextlib.suppress(queue.Empty):
                return answer.get(timeout=0.1)
        return False

    def open(self) -> int:
        if self.handle:
            return 0
        status = _native.library().rb_context_create(c.byref(self.options), c.byref(self.handle))
        self.is_reusable &= status == Status.OK
        return int(status)

    def stop(self) -> None:
        self.is_reusable = False  # the request may outlast the call
        _native.library().rb_context_stop(self.handle)

    def message(self) -> str:
        return str(_native.library().rb_context_message(self.handle).decode(errors="replace"))

    def close(self) -> None:
        self.calls.put(None)
        self.thread.join()


idle: list[Context] = []
idle_lock = threading.Lock()


@contextlib.contextmanager
def context_for(settings: Settings, comm: Any) -> Iterator[Context]:
    """A context without a communicator is kept for the next call, with its device open."""
    communicator = None if comm is None else check_communicator(comm)
    with idle_lock:
        idle[:] = [each for each in idle if each.process == os.getpid()]  # a fork has no threads
        fitting = [each for each in idle if each.settings == settings and comm is None]
        if fitting:
            idle.remove(fitting[-1])
    context = fitting[-1] if fitting else Context(settings, communicator)
    try:
        yield context
    finally:
        with idle_lock:
            if context.is_reusable:
                idle.append(context)
            unwanted = [idle.pop(0)] if len(idle) > MOST_IDLE else []
        for each in unwanted if context.is_reusable else [context]:
            each.close()
