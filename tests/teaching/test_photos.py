import os
import struct
import zlib

import cv2
import numpy as np
import pytest
from PIL import Image, ImageCms

from hw_sim.pictures.amber import draw_nugget
from hw_sim.pictures.parquet import draw_slab
from sortd.model.errors import InputError
from sortd.photos.reading import read_photo
from sortd.teaching.folders import find_photos, read_folder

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


@pytest.mark.parametrize("orientation", range(1, 9))
def test_each_orientation_is_set_upright_whatever_else_the_exif_holds(tmp_path, orientation):
    def directory(*tags):
        entries = b"".join(struct.pack("<HHI4s", *tag) for tag in tags)
        return struct.pack("<H", len(tags)) + entries + bytes(4)

    turn, gps = (274, 3, 1, struct.pack("<I", orientation)), (34853, 4, 1, struct.pack("<I", 38))
    altitude_as_text = (6, 2, 3, b"12")
    exif = b"Exif\0\0II*\0\x08\0\0\0" + directory(turn, gps) + directory(altitude_as_text)
    Image.fromarray(BGR).save(tmp_path / "a.png", exif=exif)
    assert np.array_equal(read_photo(tmp_path / "a.png").bgr(), cv2.imread(tmp_path / "a.png"))


def test_exif_that_cannot_be_read_does_not_cost_the_photo(tmp_path):
    Image.fromarray(BGR).save(tmp_path / "a.png", exif=b"Exif\0\0nonsense")
    assert np.array_equal(read_photo(tmp_path / "a.png").pixels, BGR)


SRGB = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
def test_colour_profile_is_applied(tmp_path, name, mode):
    swapped = SRGB.replace(b"rXYZ", b"____").replace(b"bXYZ", b"rXYZ").replace(b"____", b"bXYZ")
    Image.fromarray(BGR).convert(mode).save(tmp_path / name, icc_profile=swapped)
    assert read_photo(tmp_path / name).bgr().astype(int) == pytest.approx(BGR, abs=1)


@pytest.mark.parametrize("mode", ["RGB", "L", "P"])
def test_srgb_profile_changes_nothing(tmp_path, mode):
    picture = Image.fromarray(BGR).convert(mode)
    picture.save(tmp_path / "a.png", icc_profile=SRGB)
    assert np.array_equal(read_photo(tmp_path / "a.png").pixels, picture.convert("RGB"))


def test_damaged_colour_profile_is_named(tmp_path):
    Image.fromarray(BGR).save(tmp_path / "a.png", icc_profile=SRGB[:100])
    with pytest.raises(InputError, match="colour profile"):
        read_photo(tmp_path / "a.png")


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
@pytest.mark.parametrize("pixels", [BGR, BGR[..., 0]], ids=["colour", "grey"])
@pytest.mark.parametrize("bits", [10, 12])
def test_few_bits_in_the_low_end_of_sixteen_are_named(tmp_path, name, pixels, bits):
    cv2.imwrite(tmp_path / name, pixels.astype(np.uint16) << (bits - 8))
    with pytest.raises(InputError, match="lowest 12 or fewer of its 16 bits"):
        read_photo(tmp_path / name)


@pytest.mark.parametrize("pattern", ["RGGB", "GRBG", "GBRG", "BGGR"])
@pytest.mark.parametrize(("draw", "name"), [(draw_nugget, "clear-gold"), (draw_slab, "light")])
def test_raw_mosaic_is_named_and_a_grey_photo_is_read(tmp_path, pattern, draw, name):
    bgr = draw(name, np.random.default_rng(0), (320, 240)).bgr
    raw = np.empty(bgr.shape[:2], np.uint8)
    for cell, colour in enumerate(pattern):
        sites = np.s_[cell // 2 :: 2, cell % 2 :: 2]
        raw[sites] = bgr[sites][..., "BGR".index(colour)]
    cv2.imwrite(tmp_path / "raw.bmp", raw)
    cv2.imwrite(tmp_path / "grey.bmp", bgr[..., 1])
    with pytest.raises(InputError, match="raw Bayer mosaic"):
        read_photo(tmp_path / "raw.bmp")
    assert np.array_equal(read_photo(tmp_path / "grey.bmp").pixels[..., 0], bgr[..., 1])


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


@pytest.mark.parametrize("link", ["01/gone.jpg", "01/tuesday", "a whole class", "groups.csv"])
@pytest.mark.parametrize("target", ["unmounted", "itself"])
def test_link_that_leads_to_nothing_is_named(folder, link, target):
    (folder / link).symlink_to(folder / (link if target == "itself" else target))
    with pytest.raises(InputError, match=f"1 links lead to nothing, such as .*{link}"):
        read_folder(folder)
    photos, [note] = find_photos(folder)
    assert len(photos) == 4 and link in note


@pytest.mark.parametrize("names", [["train"], ["Train", "Test"], ["train", "valid", "masks"]])
def test_splits_of_a_data_set_are_not_classes(tmp_path, names):
    for name in names:
        (tmp_path / name / "good").mkdir(parents=True)
        (tmp_path / name / "good" / "a.jpg").touch()
    with pytest.raises(InputError, match=f"(?s)splits, and not classes.*{names[0]}"):
        read_folder(tmp_path)


def test_folder_one_level_too_high_is_pointed_out(tmp_path):
    for name in ("good", "bad"):
        (tmp_path / "export" / name).mkdir(parents=True)
        (tmp_path / "export" / name / "a.jpg").touch()
    assert '"export" is the only class' in read_folder(tmp_path).notes[0]


def test_valid_and_invalid_are_classes(folder):
    (folder / "01").rename(folder / "valid")
    (folder / "Ąžuolas").rename(folder / "invalid")
    assert read_folder(folder).classes == ["invalid", "valid"]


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
