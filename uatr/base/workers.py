"""One way to run a function over items: on this machine's cores, or on a Dask cluster."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from uatr.base.errors import UatrError

Item = TypeVar("Item")
Result = TypeVar("Result")
_MIN_JOB_BYTES = 4 << 20
_MAX_JOB_BYTES = 64 << 20
_MIN_JOBS = 32


@dataclass(frozen=True)
class Workers:
    """Where work runs. `jobs` is the number of local processes, by default one per core."""

    jobs: int | None = None
    scheduler: str | None = None

    def completed(self, function: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[tuple[Item, Result]]:
        """Yield each item with its result, in the order in which they finish."""
        jobs = min(self.jobs or cores(), len(items))
        if jobs <= 1 and not self.scheduler:
            yield from ((item, function(item)) for item in items)
            return
        with _cluster(self.scheduler) if self.scheduler else _pool(jobs) as executor:
            pending = {executor.submit(function, item): item for item in items}
            for future in as_completed(pending):
                yield pending.pop(future), future.result()


def batches(sizes: Mapping[Item, int]) -> Iterator[list[Item]]:
    """Items in jobs of about equal bytes: enough to keep every core busy, and few enough to cost little each."""
    limit = min(_MAX_JOB_BYTES, max(_MIN_JOB_BYTES, sum(sizes.values()) // _MIN_JOBS))
    batch, total = [], 0
    for item, size in sizes.items():
        batch.append(item)
        total += size
        if total >= limit:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def _pool(jobs: int) -> Iterator[Executor]:
    other_children = set(multiprocessing.active_children())
    # Spawned, because TensorFlow and BLAS threads do not survive a fork.
    pool = ProcessPoolExecutor(
        jobs, multiprocessing.get_context("spawn"), initializer=_follow_parent, initargs=(max(1, cores() // jobs),)
    )
    try:
        yield pool
    except BrokenProcessPool:
        raise UatrError(
            "A worker process was killed, perhaps for want of memory.",
            "Run the command again to resume, with fewer --jobs if it recurs.",
        ) from None
    except BaseException:
        # Work in hand could take hours, and the next run resumes it.
        for worker in set(multiprocessing.active_children()) - other_children:
            worker.kill()
        raise
    finally:
        pool.shutdown(cancel_futures=True)


def _follow_parent(threads: int) -> None:
    """Leave Ctrl-C to the parent, and never outlive it: an orphan would race the run that resumes."""
    os.environ.setdefault("TF_NUM_INTRAOP_THREADS", str(threads))
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent = multiprocessing.parent_process()
    assert parent is not None

    def exit_with_parent() -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=exit_with_parent, daemon=True).start()


@contextmanager
def _cluster(address: str) -> Iterator[Executor]:
    from distributed import Client

    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError):
        raise UatrError(f"No Dask scheduler answers at {address}.", "Check --scheduler.") from None
    with client:
        yield client.get_executor(pure=False)
