"""Cameras that are only a description, with memory behind it."""

import re
from collections import defaultdict
from contextlib import suppress
from functools import partial
from itertools import product
from operator import eq
from xml.etree import ElementTree

from genicam import genapi

from sortd.devices.camera.nodes import Nodes

REGISTERS = ("IntReg", "MaskedIntReg", "FloatReg", "StringReg", "StructEntry")
SOURCES = ("pValue", "pVariable", "pValueIndexed", "pValueDefault")
SET_BY_USERS = ("Width", "Height", "OffsetX", "OffsetY", "TriggerSelector", "TriggerMode")
SET_BY_USERS += ("ExposureMode", "ExposureAuto", "GainAuto", "GainSelector", "TriggerSource")
TIME_BASES = {"TIMEBASE": 1000, "P2": 1000, "EXP_TB": 1}  # 1 µs, by Basler's names for it
# Point Grey's gain starts on, and automatic.
AT_POWER_UP = {"TriggerSelector": "FrameStart", "GainCtrl_Reg": 0x0300_0000}
MOST_TRIED_TOGETHER = 5


class Memory(genapi.AbstractPort):
    def __init__(self):
        super().__init__()
        self.cells, self.written = defaultdict(int), []

    def get_access_mode(self):
        return genapi.EAccessMode.RW

    def read(self, address, length):
        return bytes(self.cells[address + offset] for offset in range(length))

    def write(self, address, value):
        self.written.append((address, bytes(value)))
        self.cells.update(enumerate(value, address))


def connected(xml, memory):
    """The caller must keep the memory alive."""
    node_map = genapi.NodeMap()
    node_map.load_xml_from_string(xml)
    node_map.connect(memory, "Device")
    return node_map


class RealCamera(Nodes):
    """sortd gets the maker's description unchanged, with all its locks, limits and conversions.

    The camera's own part is to fill the registers that those refer to. It does so as
    each feature is first used, through a second view of the memory in which all can be written.
    """

    def __init__(self, xml, model, least=()):
        xml = xml[xml.index("<RegisterDescription") :]
        self._memory, self._least, self._filled = Memory(), dict(least), set()
        root = ElementTree.fromstring(re.sub(r'\sxmlns="[^"]*"', "", xml))
        self._parts = {each.get("Name"): each for each in root.iter() if _is_node(each)}
        self._users = {each for name in SET_BY_USERS for each in self._value_chain(name)}
        self._exposure = set(self._value_chain("ExposureTimeAbs"))
        rules = r"<(pIsImplemented|pIsAvailable|pIsLocked|ImposedAccessMode)>[^<]*</\1>"
        open_xml = re.sub(rules, "", xml).replace("<AccessMode>RO<", "<AccessMode>RW<")
        self._inside = connected(open_xml, self._memory)
        self._map = self._inside
        for register in self._registers_behind("DeviceModelName"):
            self._put(register, model)
        for register, value in AT_POWER_UP.items():
            self._put(register, value)
        # Whether a feature is implemented is read only once.
        for name in filter(self._parts.__contains__, SET_BY_USERS):
            self._fill(name)
        super().__init__(connected(xml, self._memory))
        if not self.first("TriggerMode"):
            self.write_if_offered("TriggerSelector", "FrameStart", "")

    def write(self, name, value, key):
        self._filled.clear()  # a write can move the registers of other features
        super().write(name, value, key)
        # A description may keep a selector on the PC, where the other view has one of its own.
        if name.endswith("Selector") and self._get(name) != self[name].get_int_value():
            self._put(name, value)

    def __getitem__(self, name):
        selected = tuple(self._get(each) for each in self._selectors(name))
        if (name, selected) not in self._filled:
            self._filled.add((name, selected))
            self._fill(name)
        return super().__getitem__(name)

    def _selectors(self, name):
        return [each.node.name for each in self._inside.get_node(name).node.selecting_features]

    def _fill(self, name):
        part = self._parts[name]
        for rule in (part, *part.findall("EnumEntry")):
            for tag, wanted in (("pIsImplemented", 1), ("pIsAvailable", 1), ("pIsLocked", 0)):
                for each in rule.findall(tag):
                    self._make(each.text, lambda value, wanted=wanted: bool(value) == wanted)
        for source in (each for each in part if each.tag in SOURCES):
            is_time_base = source.get("Name") in TIME_BASES and name in self._exposure
            if is_time_base or source.tag != "pVariable":
                self._fill(source.text)
            if is_time_base:
                self._make(source.text, partial(eq, TIME_BASES[source.get("Name")]), (1000, 1))
        least = self._least.get(name, 0)
        for each in part.findall("pMax"):
            enough = 12 if name.startswith("Gain") and part.tag == "Float" else 1000
            self._make(each.text, lambda value, enough=enough: value >= enough, (1, 4000, 60_000))
        for each in part.findall("pInc"):
            self._make(each.text, lambda value: 0 < value <= 16)
        for each in part.findall("pMin"):
            self._make(each.text, lambda value: least <= value <= least + 1, (least, 1))

    def _make(self, name, is_right, values=(1, 0, 0xFFFF_FFFF)):
        """Tries values in the registers behind a node until it is right."""
        registers = self._registers_behind(name)
        for register in registers:
            self._fill(register)
        before = [self._get(each) for each in registers]
        together = product(values, repeat=len(registers))
        if len(registers) > MOST_TRIED_TOGETHER:
            together = ([value] * len(registers) for value in values)
        for trial in (before, *together, before):
            for register, value in zip(registers, trial, strict=True):
                self._put(register, value)
            if (value := self._get(name)) is not None and is_right(value):
                return

    def _value_chain(self, name):
        while name in self._parts:
            yield name
            name = self._parts[name].findtext("pValue")

    def _registers_behind(self, name):
        if name in self._users or name not in self._parts:
            return []
        if self._parts[name].tag in REGISTERS:
            return [name]
        sources = (each.text for each in self._parts[name] if each.tag in SOURCES)
        return list(dict.fromkeys(r for each in sources for r in self._registers_behind(each)))

    def _get(self, name):
        with suppress(genapi.GenericException):
            node = self._inside.get_node(name)
            node.node.invalidate_node()
            return (
                node.get_int_value()
                if isinstance(node, genapi.IEnumeration)
                else node.get_value(False, True)
            )

    def _put(self, register, value):
        with suppress(genapi.GenericException, TypeError):
            self._get(register)  # or a stale copy of its other bits would be written back
            self._inside.get_node(register).value = value
            self._map.get_node(register).node.invalidate_node()
            self._map.get_node(register).get_value(False, True)  # past the cache


def _is_node(element):
    return element.get("Name") and element.tag not in ("pVariable", "EnumEntry", "Expression")
