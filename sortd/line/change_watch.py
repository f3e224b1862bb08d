"""Notices, piece by piece, that the pictures are no longer like those taught."""

from sortd.model.verdicts import Verdict

# More than a run of one unusual lot adds up to, and less than 200 pieces under another lamp do.
ENOUGH_EVIDENCE = 45.0


class ChangeWatch:
    """Page's cumulative sum: usual pieces take evidence away, but never below none."""

    def __init__(self) -> None:
        self._evidence = 0.0
        self._version: str | None = None

    def sees_change(self, verdict: Verdict) -> bool:
        """After saying so it starts afresh, so that a lamp that is put right gets a fair trial."""
        if verdict.recipe_version != self._version:
            self._version, self._evidence = verdict.recipe_version, 0.0
        self._evidence = max(0.0, self._evidence + verdict.unlikeness)
        if self._evidence < ENOUGH_EVIDENCE:
            return False
        self._evidence = 0.0
        return True
