"""sortd's set-up against cameras' own descriptions, with memory in place of the camera."""

import math
import re
import tarfile
from dataclasses import replace

import pytest

from hw_sim.camera.description import Feature, Kind, describe, lay_out
from sortd.devices.camera import controls, triggers
from sortd.devices.camera.camera import find_latch
from sortd.devices.camera.nodes import Nodes
from sortd.model.errors import CameraError
from sortd.settings.line import LineCamera
from tests.camera.described import Memory, RealCamera, connected


def line_camera(**keys):
    return LineCamera.model_validate({"distance": "60 mm", "mm_per_pixel": 0.1, **keys})


def choice(name, *choices, **options):
    codes = {each: code for code, each in enumerate(choices)}
    return Feature(name, Kind.CHOICE, choices[0], choices=codes, **options)


class MadeUpCamera:
    """Its description has the plainest features, and those given. It notes each write."""

    def __init__(self, vendor, *features, model=""):
        plain = [
            Feature("DeviceModelName", Kind.TEXT, model),
            choice("PixelFormat", "RGB8"),
            *(Feature(name, Kind.INTEGER, 8, (8, 64)) for name in ("Width", "Height")),
            choice("TriggerSelector", "FrameStart"),
            choice("TriggerMode", "Off", "On"),
            choice("TriggerSource", "Software", "Line0", "Line1"),
        ]
        self._registers = lay_out(list({each.name: each for each in (*plain, *features)}.values()))
        self._memory = Memory()
        for address, feature in self._registers.items():
            self._memory.cells.update(enumerate(feature.pack(feature.default), address))
        xml = describe(self._registers, vendor).decode()
        self.nodes = Nodes(connected(xml, self._memory))

    def set_up(self, **keys):
        return controls.set_up(self.nodes, line_camera(**keys))

    def writes(self, *prefixes):
        written = ((self._registers[at], data) for at, data in self._memory.written)
        return [each.unpack(data) for each, data in written if each.name.startswith(prefixes)]


def test_gain_and_colours_are_factors_on_an_ids():
    amplifiers = choice("GainSelector", "DigitalRed", "DigitalBlue", "AnalogAll")
    camera = MadeUpCamera("IDS", amplifiers, Feature("Gain", Kind.FLOAT, 1.0, (1, 16)))
    camera.set_up(gain="6.0206 dB", white_balance={"red": 1.4})
    assert camera.writes("Gain") == pytest.approx(
        ["DigitalRed", 1.4, "DigitalBlue", 1, "AnalogAll", 2]
    )
    assert controls.read_settings(camera.nodes).gain_db == pytest.approx(6.0206)


@pytest.mark.parametrize(
    ("model", "least", "raw"),
    [
        ("acA1300-30gm", 300, 467),
        ("acA2000-50gmNIR", 36, 72),
        ("acA640-300gm", 136, 271),
        ("scA640-70gm", 320, 489),
    ],
)
def test_raw_gain_follows_the_model(model, least, raw):
    gain = Feature("GainRaw", Kind.INTEGER, least, (least, 850))
    camera = MadeUpCamera("Basler", gain, model=model)
    camera.set_up(gain="6 dB")
    assert camera.writes("GainRaw") == [raw]
    assert controls.read_settings(camera.nodes).gain_db == pytest.approx(6, abs=0.03)


def test_raw_gain_in_steps_of_unknown_size_is_not_guessed_at():
    gain = Feature("GainRaw", Kind.INTEGER, 40, (10, 360))
    camera = MadeUpCamera("Basler", gain, model="acA1920-40gc")
    with pytest.raises(CameraError, match="set GainRaw under"):
        camera.set_up(gain="6 dB")
    assert controls.read_settings(camera.nodes).gain_db is None
    camera.set_up(gain="0 dB")
    assert camera.writes("GainRaw") == [10]


@pytest.mark.parametrize(("red", "raw"), [(1.416, 1450), (1450, 1450)])
def test_whole_number_takes_an_exposure_or_a_ratio(red, raw):
    camera = MadeUpCamera(
        "Hikrobot",
        Feature("ExposureTime", Kind.INTEGER, 20, (20, 9000), step=4),
        choice("BalanceRatioSelector", "Red"),
        Feature("BalanceRatio", Kind.INTEGER, 1024, (1, 4095)),
    )
    camera.set_up(exposure="101 us", white_balance={"red": red})
    assert camera.writes("ExposureTime", "BalanceRatio") == [100, "Red", raw]
    assert controls.read_settings(camera.nodes).white_balance.red == pytest.approx(1.416, abs=1e-3)


def test_ratio_that_a_whole_number_cannot_hold_is_refused():
    ratio = Feature("BalanceRatio", Kind.INTEGER, 1, (1, 4095))
    camera = MadeUpCamera("Unheard_of", choice("BalanceRatioSelector", "Red"), ratio)
    with pytest.raises(CameraError, match="It takes 1 to 4095"):
        camera.set_up(white_balance={"red": 1.4})


@pytest.mark.parametrize("selector", ["ExposureStart", "FrameBurstStart"])
def test_camera_with_no_frame_trigger_takes_one_frame_for_another(selector):
    burst = Feature("AcquisitionBurstFrameCount", Kind.INTEGER, 5, (1, 1023))
    camera = MadeUpCamera("Any", choice("TriggerSelector", "AcquisitionEnd", selector), burst)
    camera.set_up()
    assert camera.writes("Trigger")[-4:] == [selector, "Line1", "On", selector]
    assert camera.writes("AcquisitionBurst") == [1]


def test_line_scan_camera_takes_one_block_for_sortd_and_a_run_for_a_pulse():
    camera = MadeUpCamera(
        "Any",
        choice("TriggerSelector", "FrameBurstStart", "LineStart"),
        choice("TriggerSource", "Software", "Line1", "Encoder0"),
        Feature("AcquisitionBurstFrameCount", Kind.INTEGER, 5, (1, 1023)),
    )
    settings = camera.set_up(sensor="line")
    for source in ("Software", "Line1"):
        triggers.divert_while_stopped(camera.nodes, settings, source)
    assert camera.writes("AcquisitionBurst") == [1023, 1, 1023]


def test_default_trigger_line_gives_way_if_the_camera_lacks_it():
    camera = MadeUpCamera("Any", choice("TriggerSource", "Software", "Line0"))
    assert camera.set_up().trigger_line == camera.nodes.read("TriggerSource") == "Line0"


def test_trigger_line_that_is_an_output_is_refused():
    mode = replace(choice("LineMode", "Output"), writable=False)
    camera = MadeUpCamera("FLIR", choice("LineSelector", "Line1"), mode)
    with pytest.raises(CameraError, match=r"Line1 is an output.*\n.*inputs are Line0"):
        camera.set_up(trigger_line="Line1")
    assert camera.set_up().trigger_line == "Line0"


def test_flir_has_its_trigger_off_while_the_source_changes():
    camera = MadeUpCamera("FLIR")
    settings = camera.set_up()
    assert not triggers.can_divert_while_streaming(camera.nodes, settings)
    triggers.divert_while_stopped(camera.nodes, settings, "Software")
    writes = camera.writes("TriggerMode", "TriggerSource")
    assert writes == ["Off", "Line1", "On", "Off", "Software", "On"]


def test_user_set_is_loaded_before_the_trigger_is_set_and_a_selector_may_repeat():
    camera = MadeUpCamera(
        "Any",
        choice("UserSetSelector", "Default", "UserSet1"),
        Feature("UserSetLoad", Kind.COMMAND),
        choice("BlackLevelSelector", "Red", "Blue", selects=("BlackLevel",)),
        Feature("BlackLevel", Kind.INTEGER),
    )
    user_set = {"UserSetSelector": "UserSet1", "UserSetLoad": True}
    camera.set_up(nodes=user_set | {"BlackLevel[Red]": 3, "BlackLevel [blue]": "4.0"})
    writes = camera.writes("UserSet", "TriggerMode", "BlackLevel")
    assert writes == ["UserSet1", 1, "Off", "On", "Red", 3, "Blue", 4]


@pytest.fixture(scope="module")
def descriptions(real_photos):
    with tarfile.open(real_photos / "camera-descriptions.tar.xz") as archive:
        return {
            re.split("[/.]", each.name)[-2]: archive.extractfile(each).read().decode()
            for each in archive
            if each.name.endswith(".xml")
        }


MONO = {"pixel_format": "Mono8", "region": {"width": 640, "height": 480}}
DOUBLE_DB = 20 * math.log10(2)


# The least `GainRaw`, which is 0 dB, and the one for twice that brightness.
RAW_GAINS = {
    "acA1300-30gm": (300, 468),
    "acA2000-50gmNIR": (36, 72),
    "acA640-300gm": (136, 272),
    "scA640-70gm": (320, 490),
}


@pytest.mark.slow
def test_real_cameras_get_the_exposure_gain_and_trigger_that_were_asked_for(descriptions):
    refusals, latches = {}, {}
    for name, xml in descriptions.items():
        model = name.removeprefix("Basler-")
        least, gain = RAW_GAINS.get(model, (0, 2 if model == "Baumer_HXG20" else DOUBLE_DB))
        nodes = RealCamera(xml, model, {"GainRaw": least})
        try:
            controls.set_up(nodes, line_camera(exposure="200 us", gain=f"{DOUBLE_DB} dB", **MONO))
        except CameraError as error:
            refusals[name] = error.cause
            continue
        assert nodes.read(nodes.first("ExposureTime", "ExposureTimeAbs")) == pytest.approx(200)
        assert nodes.read(nodes.first("Gain", "GainRaw")) == pytest.approx(gain, abs=0.1), name
        assert (nodes.read("TriggerSelector"), nodes.read("TriggerMode")) == ("FrameStart", "On")
        assert nodes.read("TriggerSource") == ("Line0" if "TXG" in name else "Line1")
        latches[name] = find_latch(nodes)
    assert refusals == {"JAI_RM-6740GE": "this camera has no ExposureTime"}
    assert len(latches) == 20
    assert [name for name, latch in latches.items() if not latch] == ["TIS_dmk_33GX174"]
    assert latches["PGR_GS3_U3_51S5C"] == ("TimestampLatch", "Timestamp")


def test_camera_that_states_no_exposure_time_is_set_up_by_its_own_nodes(descriptions):
    nodes = RealCamera(descriptions["JAI_RM-6740GE"], "RM-6740GE")
    own = {"ExposureMode": "AsyncProgrammable", "AsyncProgrammable": 20, "GainRaw": 200}
    controls.set_up(nodes, line_camera(nodes=own, **MONO))
    assert {name: nodes.read(name) for name in own} == own


@pytest.mark.parametrize(("name", "red"), [("Baumer_HXG20", 2), ("Baumer_TXG14c", DOUBLE_DB)])
def test_baumer_sets_colour_through_its_gains(descriptions, name, red):
    nodes = RealCamera(descriptions[name], name)
    written, write = {}, nodes.write

    def note(name, value, key):
        write(name, value, key)
        if name == "Gain":
            written[nodes.read("GainSelector")] = value

    nodes.write = note
    controls.set_up(nodes, line_camera(gain="0 dB", white_balance={"red": 2}, **MONO))
    assert written.pop("Red") == pytest.approx(red)
    assert {"All", "Blue"} < set(written)
    assert set(written.values()) == {1 if red == 2 else 0}
