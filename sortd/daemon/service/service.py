"""The parts of the service process, and where each of control's messages goes."""

import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

from sortd.daemon.configure import Configure
from sortd.daemon.service.control_channel import ControlChannel
from sortd.daemon.service.pictures.receiver import Pictures
from sortd.daemon.service.recipes.changeover import Changeover
from sortd.daemon.service.recipes.folder import RecipeFolder
from sortd.daemon.service.recipes.teaching_job import Teaching
from sortd.daemon.service.recipes.watcher import Watcher
from sortd.daemon.service.recording.recorder import Recorder, state_name
from sortd.daemon.service.recording.recovery import Recovery
from sortd.ipc.channel import Channel
from sortd.ipc.messages import Reload, ShutDown, Status
from sortd.model.alarms import ALARMS, AlarmStatus, Effect
from sortd.model.records import Gap, PieceRecord
from sortd.model.states import LineState
from sortd.protocol.blocks import Input
from sortd.recipes.versions import Version, Versions
from sortd.records.history import History

STALE_AFTER_S = 2.0


class Service:
    def __init__(self, channel: Channel, configure: Configure) -> None:
        self.line = line = configure.line
        self.control = ControlChannel(channel)
        self.recorder = Recorder(line, self.control)
        records = self.recorder.records
        with self.history() as history:
            # The socket's folder is made anew for each run of the daemon.
            self.recovery = Recovery(records, history, self.control, str(configure.picture_socket))
        self.versions = Versions(line)
        self.folder = RecipeFolder(line, self.versions)
        self.changeover = Changeover(self.folder, self.versions, records, self.control)
        self.watcher = Watcher(self.folder, self.changeover, records, line.recipe)
        self.pictures = Pictures(line, self.control, self.recorder, self.changeover.name_of)
        self.teaching = Teaching(self.folder, configure.line_path)
        self.was_shut_down = False

    def history(self) -> History:
        """A reader of the records, for use in `with` on any thread."""
        return History(self.line.state)

    def label(self, kept: str, recipe: str, class_name: str) -> Path:
        """Moves a kept picture into a recipe's photos."""
        picture = self.pictures.kept.path(kept)
        photo = self.folder.add_photo(recipe, class_name, picture.name, picture.read_bytes())
        self.pictures.kept.remove(kept)
        return photo

    def handle(self, message: object) -> None:
        match message:
            case PieceRecord():
                self.recorder.add_piece(message)
                self.recovery.on_piece(message)
            case Status():
                parts = (self.recorder, self.recovery, self.changeover, self.watcher, self.pictures)
                for part in parts:
                    part.on_status(message)
            case Gap(pieces, cause):
                self.recorder.records.add_gap(pieces, cause)
            case Reload():
                self.watcher.reload()
            case ShutDown():
                self.was_shut_down = True

    def problems(self) -> list[str]:
        """Why the line could not sort now. A line that is merely stopped has none."""
        status = self.control.status
        if status is None or time.monotonic() - status.at_s > STALE_AFTER_S:
            return ["control-silent"]
        active = [alarm.name for alarm in status.alarms if alarm.active]
        stopping: list[str] = [name for name in active if name.effect > Effect.WARN]
        return stopping or (["starting"] if status.state is LineState.STARTING else [])

    def status(self) -> dict[str, Any]:
        """From memory alone, so it is instant whatever the disk is doing."""
        changeover, records = self.changeover, self.recorder.records
        current, wanted, pending = changeover.current, changeover.wanted, changeover.pending
        heard = self.control.status
        return {
            "line": self.line.name,
            "time": time.time(),
            "ready": heard is not None and not {"control-silent", "starting"} & {*self.problems()},
            **(self._from_control(heard) if heard else _NOT_HEARD),
            "gates": list(self.line.gates),
            "recipes_folder": str(self.folder.root.resolve()),
            "recipe": _describe(current) if current else None,
            "loading": _describe(wanted) if wanted and wanted is not current else None,
            "pending": _describe(pending.version)
            | {"bins": pending.bins, "question": changeover.question}
            if pending
            else None,
            "can_go_back": changeover.previous is not None,
            "batch": {"id": records.batch, "name": records.recall("batch")},
            "totals": self.recorder.totals(),
            "feed": self.recorder.feed.report(
                time.monotonic(), current.recipe if current else None
            ),
            "pictures_bytes": self.pictures.kept.used_bytes,
            "teaching": self.teaching.progress(),
        }

    def _from_control(self, status: Status) -> dict[str, Any]:
        return {
            "state": state_name(status.state),
            "mode": status.mode,
            "alarms": [self._describe_alarm(alarm) for alarm in status.alarms],
            "counters": status.counters,
            "link_up": status.link_up,
            "round_trip_s": status.round_trip_s,
            "pairing_window_s": status.pairing_window_s,
            "speed_mm_per_s": status.speed_mm_per_s,
            "encoder_count": status.encoder_count,
            "inputs": [bit.name.lower().replace("_", "-") for bit in Input if status.inputs & bit],
            "requested_recipe": status.requested_recipe,
            "camera": asdict(status.camera) if status.camera else None,
        }

    def _describe_alarm(self, alarm: AlarmStatus) -> dict[str, Any]:
        meaning = ALARMS[alarm.name]
        return {
            "name": alarm.name,
            "active": alarm.active,
            "acknowledged": alarm.acknowledged,
            "detail": alarm.detail.encode(errors="replace").decode(),
            "raised": self.recorder.wall_time(alarm.raised_s),
            "times_raised": alarm.times_raised,
            "effect": meaning.effect.name.lower(),
            "latches": meaning.latches,
            "cause": meaning.cause,
            "remedy": meaning.remedy,
        }


_NOT_HEARD: dict[str, Any] = {
    "state": "starting",
    "mode": "stop",
    "alarms": [],
    "counters": {},
    "camera": None,
}


def _describe(version: Version) -> dict[str, Any]:
    return {
        "name": version.name,
        "pass": version.pass_name,
        "version": version.id,
        "number": version.recipe.number,
        "product": version.recipe.product,
        "max_error": version.recipe.max_error,
        "passes": list(version.recipe.passes),
        "lanes": {
            name: route[0].lane if len(route) == 1 else [band.lane for band in route]
            for name, route in version.routes.items()
        },
        "mismatches": version.mismatches,
    }
