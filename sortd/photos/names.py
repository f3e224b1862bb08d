"""Names that people type, where they become names of files."""

import re
import unicodedata

from sortd.model.errors import InputError

MAX_NAME_BYTES = 200
# Operators reach the folder from Windows too, which forbids more than Linux does.
_FORBIDDEN = re.compile(r'[\x00-\x1f\x7f\ud800-\udfff/\\:*?"<>|]|^[. ]|[. ]$')


def checked_name(name: str, what: str) -> str:
    """The name, if it can only ever be one visible entry of a folder."""
    if not name or _FORBIDDEN.search(name) or len(name.encode()) > MAX_NAME_BYTES:
        raise InputError(
            f"{name[:60]!r} cannot be the name of a {what}",
            'Use a short name without / \\ : * ? " < > |, and no dot or space at either end.',
        )
    return unicodedata.normalize("NFC", name)


def is_visible_entry(name: str) -> bool:
    """Enough for looking up a file that someone else has named."""
    return as_file_name(name) == name and not re.search("[\ud800-\udfff]", name)


def as_file_name(name: str) -> str:
    """For a name that is already in use, and so cannot be refused."""
    return re.sub(r"[\x00/]|^\.", "_", name) or "_"
