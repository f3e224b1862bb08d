"""Commands that test and measure the devices."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sortd.cli.colour import calibrate_colour
from sortd.cli.findings import conclude, show
from sortd.cli.setup import AsJson, LineFile

if TYPE_CHECKING:
    from sortd.devices.camera.camera import Camera
    from sortd.settings.line import Line
    from sortd.settings.yaml.editing import Changes

app = typer.Typer()
calibrate = typer.Typer(
    help="Measure the line by guided steps, and write the results into its file.",
    no_args_is_help=True,
)
app.add_typer(calibrate, name="calibrate")

GateNames = Annotated[
    list[str] | None, typer.Argument(metavar="[GATE]...", help="Else every gate, in turn.")
]


@app.command()
def doctor(
    line_file: LineFile,
    watch: Annotated[
        float, typer.Option(min=0.2, max=600, help="Seconds to watch the fork and the encoder.")
    ] = 5,
    as_json: AsJson = False,
) -> None:
    """Test the PC, the camera and the controller. Run the belt and pass a few pieces meanwhile."""
    from sortd.commissioning.doctor.examination import examine
    from sortd.settings.files import load_line

    conclude(show(examine(load_line(line_file), watch), quietly=as_json), as_json)


@app.command()
def capture(
    line_file: LineFile,
    folder: Annotated[Path, typer.Argument(help="Where to save them.")],
    pieces: Annotated[
        int | None, typer.Option(min=1, help="Picture the next so many pieces. Else one, now.")
    ] = None,
) -> None:
    """Save pictures as vision is given them. No recipe is needed."""
    from sortd.commissioning.capture import capture
    from sortd.settings.files import load_line

    for path in capture(load_line(line_file), folder, pieces, partial(typer.echo, err=True)):
        typer.echo(path)


@app.command()
def fire(
    line_file: LineFile,
    gate: Annotated[str, typer.Argument(help="Its name.")],
    nozzle: Annotated[
        int | None, typer.Option(min=1, help="One of a bank's, from 1. Else each in turn.")
    ] = None,
) -> None:
    """Test-fire one gate of a stopped line. Stand clear of it."""
    from sortd.commissioning.firing import fire
    from sortd.settings.files import load_line

    print(fire(load_line(line_file), gate, nozzle))


@calibrate.command()
def belt(line_file: LineFile) -> None:
    """Counts per mm and the usual speed, from a known length."""
    from sortd.commissioning.bench import Bench
    from sortd.commissioning.calibration.belt import calibrate_belt
    from sortd.commissioning.calibration.wide_belt import calibrate_wide_belt

    with _alone(line_file) as line, Bench(line) as bench:
        measure = calibrate_wide_belt if line.is_wide else calibrate_belt
        _save(line_file, measure(line, bench, _Terminal()))


@calibrate.command()
def timestamp(line_file: LineFile) -> None:
    """How long after the controller's pulse the camera stamps its frame."""
    from sortd.commissioning.bench import Bench
    from sortd.commissioning.calibration.timestamps import calibrate_timestamp
    from sortd.devices.camera.camera import Camera

    with _alone(line_file) as line, Bench(line) as bench, Camera(line.camera) as opened:
        _save(line_file, calibrate_timestamp(line, bench, opened, _Terminal()))


@calibrate.command()
def camera(line_file: LineFile) -> None:
    """The camera's distance, mm per pixel, and which way pieces move in the picture."""
    from sortd.commissioning.bench import Bench
    from sortd.commissioning.calibration.distances import calibrate_camera
    from sortd.commissioning.calibration.wide_belt import calibrate_wide_camera
    from sortd.devices.camera.camera import Camera

    with _alone(line_file) as line, Bench(line) as bench, Camera(line.camera) as opened:
        measure = calibrate_wide_camera if line.is_wide else calibrate_camera
        _save(line_file, measure(line, bench, opened, _Terminal()))


@calibrate.command()
def gates(line_file: LineFile, names: GateNames = None) -> None:
    """Each gate's distance, and where a bank's nozzles lie in the picture."""
    from sortd.commissioning.bench import Bench
    from sortd.commissioning.calibration.distances import calibrate_gates
    from sortd.commissioning.calibration.wide_belt import calibrate_banks

    with _alone(line_file) as line:
        chosen = _gates(line, names)
        with Bench(line) as bench, _in_place_of_a_fork(line) as opened:
            if opened:
                _save(line_file, calibrate_banks(line, bench, opened, _Terminal(), chosen))
            else:
                _save(line_file, calibrate_gates(line, bench, _Terminal(), chosen))


@calibrate.command()
def delays(line_file: LineFile, names: GateNames = None) -> None:
    """Each gate's opening and closing delays, from the pieces that it catches."""
    from sortd.commissioning.bench import Bench
    from sortd.commissioning.calibration.delays import calibrate_delays
    from sortd.commissioning.watching import BeltWatcher

    with _alone(line_file) as line:
        chosen = _gates(line, names)
        with Bench(line) as bench, _in_place_of_a_fork(line) as opened:
            watching = BeltWatcher(line, bench, opened).watching if opened else nullcontext
            for name in chosen:
                _save(line_file, calibrate_delays(line, bench, _Terminal(), name, watching))


@calibrate.command()
def flat_field(line_file: LineFile) -> None:
    """A picture of the empty belt, to correct uneven light."""
    from sortd.commissioning.calibration.flat_field import calibrate_flat_field
    from sortd.devices.camera.camera import Camera

    with _alone(line_file) as line, Camera(line.camera) as opened:
        _save(line_file, calibrate_flat_field(line, opened, _Terminal()))


calibrate.command("colour")(calibrate_colour)


@contextmanager
def _alone(line_file: Path) -> Iterator["Line"]:
    from sortd.commissioning.access import devices_alone
    from sortd.settings.files import load_line
    from sortd.settings.saving import check_writable

    line = load_line(line_file)
    check_writable(line_file)
    with devices_alone(line):
        yield line


def _in_place_of_a_fork(line: "Line") -> AbstractContextManager["Camera | None"]:
    from sortd.devices.camera.camera import Camera

    return Camera(line.camera) if line.is_wide else nullcontext()


def _gates(line: "Line", names: list[str] | None) -> list[str]:
    from sortd.commissioning.firing import gate_named

    return list(dict.fromkeys(gate_named(line, name) for name in names or line.gates))


def _save(line_file: Path, changes: "Changes") -> None:
    """Prints first, so that the figures are not lost if the file refuses them."""
    from sortd.settings.yaml.editing import update_yaml

    for keys, value in changes.items():
        print(f"  {'.'.join(keys)}: {value}")
    update_yaml(line_file, changes)
    typer.echo(f"Saved in {line_file}.")


class _Terminal:
    def tell(self, text: str) -> None:
        typer.echo(text)

    def wait(self, instruction: str) -> None:
        typer.prompt(f"{instruction} Then press Enter", default="", show_default=False)

    def ask_count(self, question: str, most: int) -> int:
        while not 0 <= (count := int(typer.prompt(f"{question} 0 to {most}", type=int))) <= most:
            pass
        return count

    def ask_length_mm(self, question: str) -> float:
        from sortd.settings.mistakes import Mistake
        from sortd.settings.units import LENGTH

        while True:
            try:
                return LENGTH.read(typer.prompt(f"{question} With its unit"))
            except Mistake as mistake:
                typer.echo(f"{mistake.cause}: {mistake.remedy}")
