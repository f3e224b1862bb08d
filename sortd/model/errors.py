"""Failures that a person can act on. The commands print them without a traceback."""


class SortdError(Exception):
    """Says where, what is wrong, and what to do next."""

    exit_status = 1

    def __init__(self, cause: str, remedy: str = "", where: str = "") -> None:
        super().__init__(cause, remedy, where)
        self.cause = cause
        self.remedy = remedy
        self.where = where

    def __str__(self) -> str:
        headline = f"{self.where}: {self.cause}" if self.where else self.cause
        return f"{headline}\n  {self.remedy}" if self.remedy else headline


class InputError(SortdError):
    """A file or an argument cannot be used as it is."""

    exit_status = 2


class LinkError(SortdError):
    """The controller is absent, or gave no answer that can be believed."""


class CameraError(SortdError):
    """The camera is absent, or will not do what the line file asks."""
