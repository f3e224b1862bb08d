"""Structured logs that can never hold a process up."""

import atexit
import contextlib
import logging
import os
import queue
import sys
from logging.handlers import QueueHandler, QueueListener

import structlog

MAX_WAITING_LINES = 10_000
LAST_LINES_TIMEOUT_S = 0.5


class _DroppingHandler(QueueHandler):
    def enqueue(self, record: logging.LogRecord) -> None:
        with contextlib.suppress(queue.Full):
            super().enqueue(record)


def start_logging(process: str) -> None:
    """Logs to standard error from a thread: readable on a terminal, and JSON lines otherwise."""
    lines: queue.Queue[logging.LogRecord] = queue.Queue(MAX_WAITING_LINES)
    renderer = (
        structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
        if sys.stderr.isatty()
        else structlog.processors.JSONRenderer(ensure_ascii=False)
    )
    handler = _DroppingHandler(lines)
    handler.setFormatter(
        structlog.stdlib.ProcessorFormatter(
            processors=[
                structlog.stdlib.add_log_level,
                structlog.processors.TimeStamper(fmt="iso"),
                lambda _logger, _level, event: {**event, "process": process},
                structlog.stdlib.ProcessorFormatter.remove_processors_meta,
                structlog.processors.format_exc_info,
                renderer,
            ]
        )
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("sortd").setLevel(logging.INFO)
    structlog.configure(
        processors=[structlog.stdlib.ProcessorFormatter.wrap_for_formatter],
        logger_factory=structlog.stdlib.LoggerFactory(),
        wrapper_class=structlog.make_filtering_bound_logger(logging.INFO),
    )
    QueueListener(lines, _UnlockedWriter()).start()  # type: ignore[arg-type]
    atexit.register(_wait_for_last_lines, lines)


class _UnlockedWriter:
    """Takes none of the locks that Python needs at exit, so a blocked reader cannot prevent one."""

    def handle(self, record: logging.LogRecord) -> None:
        with contextlib.suppress(OSError):
            os.write(sys.stderr.fileno(), f"{record.getMessage()}\n".encode(errors="replace"))


def _wait_for_last_lines(lines: "queue.Queue[logging.LogRecord]") -> None:
    with lines.all_tasks_done:
        lines.all_tasks_done.wait_for(lambda: not lines.unfinished_tasks, LAST_LINES_TIMEOUT_S)
