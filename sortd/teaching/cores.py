"""Offline work, spread over every core, with its progress on standard error."""

import sys
import time
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

import cv2
from joblib import Parallel, cpu_count, delayed
from joblib.externals.loky.process_executor import TerminatedWorkerError
from threadpoolctl import threadpool_limits

from sortd.model.errors import SortdError

Job = TypeVar("Job")
Result = TypeVar("Result")

_LOG_EVERY_S = 5.0


def on_every_core(
    work: Callable[[Job], Result], jobs: Sequence[Job], doing: str, *, processes: bool = False
) -> Iterator[Result]:
    """The results, in order. Processes take a second to start, but do not share Python's lock."""
    workers = min(cpu_count(), max(1, len(jobs)))
    prefer = "processes" if processes else "threads"
    with threadpool_limits(cpu_count() // workers):
        parallel = Parallel(workers, prefer=prefer, return_as="generator")
        results = parallel(delayed(work)(job) for job in jobs)
        try:
            yield from _with_progress(results, len(jobs), doing)
        except cv2.error as error:
            if error.code != cv2.Error.StsNoMem:
                raise
            raise MemoryError from None
        except TerminatedWorkerError:
            cause = "the system ended a worker, as it does when memory runs out"
            raise SortdError(cause, "use fewer or smaller photos, or more memory") from None
        finally:
            # joblib warns of unused results when the reader stops early, as `head` does.
            with warnings.catch_warnings(action="ignore"):
                results.close()


def _with_progress(results: Iterable[Result], total: int, doing: str) -> Iterator[Result]:
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress

        console = Console(stderr=True)
        with Progress(console=console, transient=True, redirect_stdout=sys.stdout.isatty()) as bar:
            yield from bar.track(results, total, description=doing)
        return
    logged_s = time.monotonic()
    for done, result in enumerate(results, 1):
        if time.monotonic() - logged_s > _LOG_EVERY_S:
            print(f"{doing}: {done} of {total}", file=sys.stderr, flush=True)
            logged_s = time.monotonic()
        yield result
