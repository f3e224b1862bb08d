"""Finds GenTL producers: the `.cti` libraries through which vendors' cameras are reached."""

import os
from pathlib import Path

from sortd.model.errors import CameraError

SEARCH_VARIABLE = "GENICAM_GENTL64_PATH"


def find_producers(named: Path | None) -> list[Path]:
    """The producer that the line file names, or else all those on the standard search path."""
    if named is not None:
        # harvesters would only report that there are no cameras.
        if not named.is_file():
            raise CameraError(
                f"there is no file {named}",
                "Give the path of the vendor's .cti file.",
                "camera.producer",
            )
        return [named]
    folders = filter(None, os.environ.get(SEARCH_VARIABLE, "").split(os.pathsep))
    found = [path.resolve() for folder in folders for path in sorted(Path(folder).glob("*.cti"))]
    if not found:
        raise CameraError(
            f"no GenTL producer is named, and {SEARCH_VARIABLE} leads to none",
            "Install the vendor's driver, and give its .cti file as `camera.producer`. "
            "A service does not see the variables of a login shell.",
            "camera.producer",
        )
    return list(dict.fromkeys(found))
