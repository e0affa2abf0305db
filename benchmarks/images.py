"""Generated input images for the benchmarks."""

from pathlib import Path

from painting2photo.data.builtin import draw_scene

SCENE_COUNT = 10
IMAGE_SIZE = (320, 256)


def write_images(directory: Path, count: int, stream: int) -> None:
    """Write `count` rotations of a few scenes: paintings if `directory` ends in A, otherwise photos."""
    directory.mkdir(parents=True)
    is_painting = directory.name.endswith("A")
    scenes = [draw_scene((stream, index), *IMAGE_SIZE, ink=is_painting) for index in range(SCENE_COUNT)]
    for index in range(count):
        angle, scene_index = divmod(index, SCENE_COUNT)
        scenes[scene_index].rotate(angle).save(directory / f"{index}.jpg")
