from sortd.devices.camera.camera import Camera
from sortd.settings import line


def open_camera(section, **options):
    return Camera(line.LineCamera.model_validate(section), **options)
