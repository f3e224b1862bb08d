import os
import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image

from sortd.model.errors import InputError
from sortd.photos.reading import read_photo
from sortd.teaching.folders import read_folder

BGR = np.random.default_rng(0).integers(0, 256, (12, 20, 3), np.uint8)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize("channels", [1, 3, 4])
def test_depth_and_an_opaque_alpha_change_nothing(tmp_path, suffix, bits, channels):
    pixels = np.dstack([BGR, np.full((12, 20), 255, np.uint8)])[..., :channels]
    cv2.imwrite(tmp_path / f"a{suffix}", pixels * np.uint16(257) if bits == 16 else pixels)
    expected = np.broadcast_to(pixels[..., :3], BGR.shape)
    assert np.array_equal(read_photo(tmp_path / f"a{suffix}").bgr(), expected)


def test_what_is_transparent_is_white(tmp_path):
    cv2.imwrite(tmp_path / "a.png", np.dstack([BGR, np.zeros((12, 20), np.uint8)]))
    assert read_photo(tmp_path / "a.png").bgr().min() == 255


@pytest.mark.parametrize("name", ["a.JPG", "a.tiff"])
def test_photo_from_a_turned_camera_is_set_upright(tmp_path, name):
    orientation = Image.Exif()
    orientation[0x0112] = 6
    Image.fromarray(BGR).save(tmp_path / name, exif=orientation)
    assert read_photo(tmp_path / name).bgr().shape == (20, 12, 3)


@pytest.mark.parametrize("side", [9000, 12000, 60000])
def test_huge_picture_is_refused_from_its_header(tmp_path, side):
    png = bytearray(cv2.imencode(".png", BGR)[1])
    png[16:24] = struct.pack(">II", side, side)
    png[29:33] = struct.pack(">I", zlib.crc32(png[12:29]))
    (tmp_path / "a.png").write_bytes(png)
    with pytest.raises(InputError, match="over 64 megapixels"):
        read_photo(tmp_path / "a.png")


def test_half_copied_jpeg_is_refused_and_not_padded_with_grey(tmp_path):
    (tmp_path / "a.jpg").write_bytes(cv2.imencode(".jpg", BGR)[1][:-100].tobytes())
    with pytest.raises(InputError, match="damaged"):
        read_photo(tmp_path / "a.jpg")


@pytest.fixture
def folder(tmp_path):
    for name in ("01/a.JPG", "01/monday/b.png", "Ąžuolas/a.JPG", "Ąžuolas/c.Tiff"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    return tmp_path


def test_strays_are_passed_over_and_pictures_that_are_not_read_are_named(folder):
    clean = read_folder(folder)
    for stray in ("01/Thumbs.db", "01/._a.JPG", "__MACOSX/a.jpg", "01/d.HEIC", "e.jpg", "x/y.txt"):
        (folder / stray).parent.mkdir(exist_ok=True)
        (folder / stray).touch()
    untidy = read_folder(folder)
    assert (untidy.classes, untidy.labels) == (["01", "Ąžuolas"], [0, 0, 1, 1])
    assert untidy.digest() == clean.digest()
    assert "d.HEIC" in untidy.notes[0]
    assert "outside the class folders" in untidy.notes[1]


def test_link_that_leads_in_a_circle_is_refused(folder):
    (folder / "01" / "again").symlink_to(folder)
    with pytest.raises(InputError, match="nested over 8 deep"):
        read_folder(folder)


@pytest.mark.parametrize(
    "text",
    [
        "photo,group\n01/a.JPG,g 1\nĄžuolas/c.Tiff,g 1\n",
        "\ufeffPhoto;Group\r\n01\\a.jpg;G 1\r\n;\r\nĄžuolas\\c.tiff; g 1 \r\n",
        'Monday\n\ngroup\tnote\tphoto\n"g 1"\t\t./01/a.JPG\ng 1\tchipped\tc.Tiff',
    ],
)
def test_groups_are_read_however_a_spreadsheet_saves_them(folder, text):
    (folder / "Groups.CSV").write_bytes(text.encode())
    assert read_folder(folder).groups == ["g 1", None, None, "g 1"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"photo,group\na.JPG,1", r"groups.csv:2: .* could be 01/a.JPG or"),
        (b"photo,group\nb.png,1\nb.png,2", "groups.csv:3: .* already in the group"),
        (b"photo,group\n01/z.png,1", 'groups.csv:2: there is no photo "01/z.png"'),
        (b'photo,group\nb.png,"1\nc.Tiff,1\n', "close every quote"),
        (b"b.png,1", "no row names the columns"),
        ("photo,group".encode("utf-16"), "not UTF-8"),
    ],
)
def test_groups_that_could_leak_are_refused_with_their_line(folder, content, message):
    (folder / "groups.csv").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_folder(folder)


def test_name_from_an_old_windows_archive_is_refused_by_name(folder):
    (folder / os.fsdecode(b"d\xe9rk")).mkdir()
    with pytest.raises(InputError, match=r"d\\xe9rk' is not UTF-8"):
        read_folder(folder)
