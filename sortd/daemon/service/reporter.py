"""Puts the status together, from memory alone, so that it is instant whatever a disk is doing."""

import time
from dataclasses import dataclass

from sortd.daemon.service.control_channel import ControlChannel
from sortd.daemon.service.recipes.changeover import Changeover
from sortd.daemon.service.recipes.teaching_job import Teaching
from sortd.daemon.service.recording.recorder import Recorder
from sortd.daemon.service.status import (
    BankUse,
    ControlReport,
    LineStatus,
    ListedAlarm,
    OpenBatch,
    PendingRecipe,
    RecentFeed,
    RecipeSummary,
    VersionName,
)
from sortd.ipc.messages import Status
from sortd.model.alarms import Alarm, Effect
from sortd.model.states import state_name
from sortd.protocol.blocks import Input
from sortd.records.kept_pictures import KeptPictures
from sortd.settings.line import Line

SILENT_AFTER_S = 2.0


@dataclass
class Reporter:
    line: Line
    control: ControlChannel
    recorder: Recorder
    changeover: Changeover
    kept: KeptPictures
    teaching: Teaching
    mqtt_protocol: str | None = None

    def status(self) -> LineStatus:
        changeover, records, heard = self.changeover, self.recorder.records, self.control.status
        current, wanted = changeover.current, changeover.wanted
        feed = self.recorder.feed.report(time.monotonic(), current.recipe if current else None)
        report = self._from_control(heard) if heard else ControlReport()
        is_silent = heard is None or time.monotonic() - heard.at_s > SILENT_AFTER_S
        problems = ["control-silent"] if is_silent else _problems(report, current is not None)
        return LineStatus(
            **dict(report),
            line=self.line.name,
            time=time.time(),
            ready=not {"control-silent", "starting"} & {*problems},
            silent=is_silent and heard is not None,
            problems=problems,
            gates=list(self.line.gates),
            banks=self._banks(heard.nozzle_strokes if heard else {}),
            recipes_folder=str(self.line.recipes.absolute()),
            recipe=RecipeSummary.of(current) if current else None,
            loading=RecipeSummary.of(wanted) if wanted and wanted is not current else None,
            pending=self._pending(),
            previous=self._previous(),
            can_go_back=changeover.previous is not None,
            batch=OpenBatch(id=records.batch, name=records.recall("batch")),
            totals=self.recorder.totals(),
            feed=RecentFeed(**feed),
            pictures_bytes=self.kept.used_bytes,
            teaching=self.teaching.job,
            mqtt_protocol=self.mqtt_protocol,
        )

    def _banks(self, strokes: dict[str, tuple[int, ...]]) -> dict[str, BankUse]:
        return {
            name: BankUse(
                first_nozzle_mm=gate.first_nozzle_mm,
                last_nozzle_mm=gate.last_nozzle_mm,
                strokes=list(strokes.get(name) or [0] * gate.nozzles),
            )
            for name, gate in self.line.gates.items()
            if gate.is_bank
        }

    def _pending(self) -> PendingRecipe | None:
        if (change := self.changeover.pending) is None:
            return None
        return PendingRecipe.of(change.version, bins=change.bins, question=self.changeover.question)

    def _previous(self) -> VersionName | None:
        key = self.changeover.previous
        return VersionName(name=key.name, pass_name=key.pass_name, version=key.id) if key else None

    def _from_control(self, status: Status) -> ControlReport:
        wall_time = self.recorder.wall_time
        return ControlReport(
            state=state_name(status.state),
            mode=status.mode,
            alarms=[ListedAlarm.of(alarm, wall_time(alarm.raised_s)) for alarm in status.alarms],
            counters=status.counters,
            link_up=status.link_up,
            round_trip_s=status.round_trip_s,
            pairing_window_s=status.pairing_window_s,
            speed_mm_per_s=status.speed_mm_per_s,
            encoder_count=status.encoder_count,
            inputs=[bit.name.lower().replace("_", "-") for bit in Input if status.inputs & bit],
            requested_recipe=status.requested_recipe,
            camera=status.camera,
        )


def _problems(report: ControlReport, has_recipe: bool) -> list[str]:
    """A line that is merely stopped has none."""
    active = [alarm.name for alarm in report.alarms if alarm.active]
    stopping: list[str] = [name for name in active if name.effect > Effect.WARN]
    if Alarm.RECIPE_INVALID in active and not has_recipe:
        stopping.append(Alarm.RECIPE_INVALID)
    return stopping or (["starting"] if report.state == "starting" else [])
