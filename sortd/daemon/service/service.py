"""Joins the parts of the service process, and gives each of control's messages to its owners."""

import asyncio
import contextlib
import socket
from collections.abc import AsyncIterator

from sortd.daemon.configure import Configure
from sortd.daemon.service.commands import Commands
from sortd.daemon.service.control_channel import ControlChannel
from sortd.daemon.service.line_orders import LineOrders
from sortd.daemon.service.pictures.receiver import Pictures
from sortd.daemon.service.piece_finder import PieceFinder
from sortd.daemon.service.plant.metrics import Metrics
from sortd.daemon.service.plant.mqtt import Publisher
from sortd.daemon.service.plant.mqtt_outbox import Outbox
from sortd.daemon.service.recipes.belt_teaching import BeltTeaching
from sortd.daemon.service.recipes.boundaries import Boundaries
from sortd.daemon.service.recipes.changeover import Changeover
from sortd.daemon.service.recipes.editor import RecipeEditor
from sortd.daemon.service.recipes.folder import RecipeFolder
from sortd.daemon.service.recipes.live_forecast import LiveForecast
from sortd.daemon.service.recipes.photo_outlines import PhotoOutlines
from sortd.daemon.service.recipes.photos import RecipePhotos
from sortd.daemon.service.recipes.piece_looks import PieceLooks
from sortd.daemon.service.recipes.sack import Sacks
from sortd.daemon.service.recipes.sample_check import SampleCheck
from sortd.daemon.service.recipes.teaching_job import Teaching
from sortd.daemon.service.recipes.watcher import Watcher
from sortd.daemon.service.recording.archive import Archive
from sortd.daemon.service.recording.recorder import Recorder
from sortd.daemon.service.reporter import Reporter
from sortd.ipc.channel import Channel
from sortd.ipc.messages import Reload, ShutDown, Status
from sortd.model.records import Gap, PieceRecord
from sortd.recipes.versions import Versions


class Service:
    def __init__(self, channel: Channel, configure: Configure) -> None:
        self._line = line = configure.line
        self._picture_socket = configure.picture_socket
        self._control = control = ControlChannel(channel)
        # The socket's folder is made anew for each run of the daemon.
        self._recorder = recorder = Recorder(line, control, daemon_id=str(configure.picture_socket))
        records, versions = recorder.records, Versions(line)
        folder = RecipeFolder(line, versions)
        changeover = Changeover(folder, versions, records, control)
        pictures = Pictures(line, control, recorder, changeover.offered)
        orders = LineOrders(line, control)
        teaching = Teaching(folder, configure.line_path, records)
        photos = RecipePhotos(folder, pictures.kept, teaching.on_photos_changed)
        sacks = Sacks(folder, photos, PieceLooks(line))
        check, live_forecast = SampleCheck(control, folder, changeover), LiveForecast(changeover)
        belt = BeltTeaching(
            line, control, orders, folder, photos, sacks, check, changeover, records
        )
        boundaries = Boundaries(line, changeover)
        self._watcher = Watcher(folder, changeover, records, line.recipe)
        self._reporter = Reporter(line, control, recorder, changeover, pictures.kept, teaching)
        self.metrics = Metrics(line.name, self._reporter.status)
        self.commands = Commands(
            status=self._reporter.status,
            line=orders,
            changeover=changeover,
            recipes=RecipeEditor(folder, versions, changeover),
            photos=photos,
            outlines=PhotoOutlines(line, folder),
            teaching=teaching,
            belt=belt,
            sacks=sacks,
            check=check,
            live_forecast=live_forecast,
            boundaries=boundaries,
            pictures=pictures,
            records=Archive(line, recorder),
            pieces=PieceFinder(recorder, pictures),
        )
        recorder.on_piece += self.metrics.add_piece, live_forecast.add_piece
        pictures.on_picture.append(boundaries.remember)
        pictures.on_unlabelled.append(belt.take)
        self._status_readers = (recorder, changeover, self._watcher, pictures, check, live_forecast)
        self._was_shut_down = False

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """Its end writes the last records."""
        listener = self.commands.pictures.listen(self._picture_socket)
        finished = asyncio.Event()
        try:
            await self._watcher.begin()
            async with asyncio.TaskGroup() as group:
                group.create_task(self._recorder.keep_writing(finished))
                if mqtt := self._line.mqtt:
                    outbox = Outbox(self._line.state, self._recorder)
                    publisher = Publisher(mqtt, self._reporter, self._control, outbox)
                    group.create_task(publisher.run(finished))
                watching = group.create_task(self._watcher.watch())
                yield
                finished.set()
                watching.cancel()
        finally:
            with listener:
                listener.shutdown(socket.SHUT_RDWR)
            await self.commands.teaching.stop()
            await self._recorder.close(cleanly=self._was_shut_down)

    async def follow_control(self) -> None:
        """Returns when control has gone."""
        await self._control.listen(self._handle)
        # At once, since after a crash the next daemon may be starting already.
        await self._recorder.finish(cleanly=self._was_shut_down)

    def _handle(self, message: object) -> None:
        match message:
            case PieceRecord():
                self._recorder.add_piece(message)
            case Status():
                for part in self._status_readers:
                    part.on_status(message)
            case Gap(pieces, cause):
                self._recorder.records.add_gap(pieces, cause)
            case Reload():
                self._watcher.reload()
            case ShutDown():
                self._was_shut_down = True
