"""A camera's GenICam nodes. Whatever is written is read back."""

import math
import re
from difflib import get_close_matches
from typing import Any

from genicam import genapi

from sortd.devices.camera.discovery import GENICAM_ERRORS
from sortd.devices.camera.makers import maker_of
from sortd.model.errors import CameraError

ROUNDING = 0.05  # a camera takes the nearest exposure or gain that its sensor has
_SELECTED = re.compile(r"(\w+)\s*\[\s*(\w+)\s*\]")  # such as Gain[Red]
_FLAGS = {"true": True, "on": True, "yes": True, "1": True}
_FLAGS |= {"false": False, "off": False, "no": False, "0": False}


class Nodes:
    """`key` is the setting in the line file that an error is about."""

    def __init__(self, node_map: Any) -> None:
        self._map = node_map
        model = self.read("DeviceModelName") if self.first("DeviceModelName") else ""
        self.maker = maker_of(node_map.device_info.vendor_name, model)

    def first(self, *names: str) -> str | None:
        """The first of several names for one feature that this camera has."""
        has = self._map.has_node
        return next((n for n in names if has(n) and genapi.is_available(self[n])), None)

    def __getitem__(self, name: str) -> Any:
        return self._map.get_node(name)

    def is_writable(self, name: str) -> bool:
        return bool(self.first(name) and genapi.is_writable(self[name]))

    def is_whole(self, name: str) -> bool:
        return bool(self.first(name)) and isinstance(self[name], genapi.IInteger)

    def choices(self, name: str) -> tuple[str, ...]:
        return tuple(self[name].symbolics) if self.first(name) else ()

    def read(self, name: str) -> Any:
        """Asks the camera itself, not GenApi's cache."""
        return self[name].get_value(False, True)

    def write(self, name: str, value: object, key: str) -> None:
        """`Gain[Red]` is the node `Gain`, with its selector set to `Red`."""
        if selected := _SELECTED.fullmatch(name):
            name = selected[1]
            if self._map.has_node(name):
                self.write(self._selector_of(name, key), selected[2], key)
        if not self.first(name):
            known = [node.node.name for node in self._map.nodes if node.node.is_feature()]
            near = get_close_matches(name, set(known) - {name}, n=1)
            hint = f'Did you mean "{near[0]}"?' if near else "Leave this setting out."
            raise CameraError(f"this camera has no {name}", hint, key)
        node = self[name]
        try:
            if isinstance(node, genapi.ICommand):
                if _flag(value):
                    node.execute()
                return
            wanted = _as_type_of(node, value)
            if genapi.is_writable(node):
                node.value = wanted
        except (*GENICAM_ERRORS, ValueError):
            raise CameraError(f"the camera refuses {name} = {value}", _allowed(node), key) from None
        if genapi.is_readable(node) and not _agree(actual := self.read(name), wanted):
            raise CameraError(
                f"the camera keeps {name} at {actual}, not {value}", _allowed(node), key
            )

    def write_nearest(self, name: str, value: float, key: str) -> None:
        """One camera has a whole number where another has a float."""
        if self.is_whole(name):
            node = self[name]
            nearest = node.min + round((value - node.min) / node.inc) * node.inc
            value = nearest if _agree(float(nearest), float(value)) else value
        self.write(name, value, key)

    def write_if_offered(self, name: str, choice: str, key: str) -> None:
        if choice in self.choices(name):
            self.write(name, choice, key)

    def _selector_of(self, name: str, key: str) -> str:
        for selector in self[name].node.selecting_features:
            return str(selector.node.name)
        raise CameraError(f"no selector bears on {name}", "Leave out the brackets.", key)


def _flag(value: object) -> bool:
    if (flag := _FLAGS.get(str(value).lower())) is None:
        raise ValueError(value)
    return flag


def _as_type_of(node: Any, value: object) -> object:
    """Nodes take only Python's own types. Values come as text from a file, or from numpy."""
    text = str(value)
    if isinstance(node, genapi.IInteger):
        return int(text, 16) if text.lower().startswith("0x") else int(text.removesuffix(".0"))
    if isinstance(node, genapi.IFloat):
        if not math.isfinite(number := float(text)):
            raise ValueError(value)
        return number
    if isinstance(node, genapi.IBoolean):
        return _flag(value)
    if isinstance(node, genapi.IEnumeration):
        return {choice.lower(): choice for choice in node.symbolics}.get(text.lower(), text)
    if isinstance(node, genapi.IString):
        return text
    raise ValueError(value)


def _agree(actual: object, wanted: object) -> bool:
    if isinstance(actual, float) and isinstance(wanted, float):
        return math.isclose(actual, wanted, rel_tol=ROUNDING, abs_tol=ROUNDING)
    return actual == wanted


def _allowed(node: Any) -> str:
    if not genapi.is_writable(node):
        return "It cannot be written, at least under the camera's other settings."
    if isinstance(node, genapi.IEnumeration):
        return f"It takes {', '.join(node.symbolics)}."
    if isinstance(node, genapi.IInteger):
        return f"It takes {node.min} to {node.max}, in steps of {node.inc}."
    if isinstance(node, genapi.IFloat):
        return f"It takes {node.min:g} to {node.max:g} {node.unit}".rstrip() + "."
    if isinstance(node, genapi.IBoolean | genapi.ICommand):
        return "It takes true or false."
    return "See the camera's manual."
