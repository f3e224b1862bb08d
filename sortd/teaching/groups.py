"""`groups.csv`, as spreadsheets save it: which photos show the same piece."""

from pathlib import Path

from sortd.model.errors import InputError
from sortd.teaching.sheets import PhotoNames, plain, sheet_in, sheet_rows


def groups_file(root: Path) -> Path | None:
    return sheet_in(root, "groups.csv")


def read_groups(
    root: Path, photos: list[str], path: Path | None = None
) -> tuple[list[str | None], list[str]]:
    """Each photo's group, or None, and notes on the rows and photos that found no partner."""
    groups: list[str | None] = [None] * len(photos)
    if (path := path or groups_file(root)) is None:
        return groups, []
    names = PhotoNames(root, photos)
    strays = []
    for where, row in sheet_rows(path, ("photo", "group")):
        photo, group = row["photo"], plain(row["group"])
        if not group.isprintable():
            raise InputError("the group has a control character", "retype it", where)
        if not (photo and group):
            continue
        if (index := names.find(photo, where)) is None:
            strays.append((where, photo))
        elif groups[index] not in (None, group):
            raise InputError(
                f'"{photo}" is already in the group "{groups[index]}"',
                "give each photo one group",
                where,
            )
        else:
            groups[index] = group
    if not strays:
        alone = groups.count(None)
        return groups, [f"{alone} photos have no group in {path}, and stand alone"] if alone else []
    where, photo = strays[0]
    if None in groups:  # the row may be a misspelling of that photo, which would then leak
        raise InputError(
            f'there is no photo "{photo}", and {photos[groups.index(None)]} has no group',
            "correct the name, or delete the row",
            where,
        )
    return groups, [f'{where}: {len(strays)} rows name photos that are gone, such as "{photo}"']
