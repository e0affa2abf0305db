"""H.264 video files. PyAV is imported on first use."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from painting2photo.io.atomic import open_atomic_file

ENCODER_OPTIONS = {"preset": "veryfast", "crf": "17", "profile": "high"}
KEYFRAME_SECONDS = 5
BT709 = 1
"""The code of ITU-R BT.709, for the primaries and for the matrix."""
SRGB_TRANSFER = 13
LIMITED_RANGE = 1


def write_video(
    frames: Iterable[np.ndarray], size: tuple[int, int], fps: int, path: Path, comment: str
) -> None:
    """Encode uint8 RGB `frames` one at a time, and save them atomically as an MP4 file.

    `size` is their width and height, which must be even. The file has 4:2:0 chroma, which browsers and
    phones require, and its index first, so that it plays while it downloads.
    """
    import av
    from av.video.reformatter import VideoReformatter

    reformatter = VideoReformatter()
    # FFmpeg reopens the file by name to move the index.
    with (
        open_atomic_file(path, durable=False) as file,
        av.open(file.name, "w", "mp4", options={"movflags": "+faststart"}) as container,
    ):
        container.metadata["comment"] = comment
        stream = container.add_stream("libx264", fps, options=ENCODER_OPTIONS)
        context = stream.codec_context
        context.width, context.height = size
        context.pix_fmt = "yuv420p"
        context.gop_size, context.thread_type = KEYFRAME_SECONDS * fps, "FRAME"
        context.colorspace = context.color_primaries = BT709
        context.color_trc, context.color_range = SRGB_TRANSFER, LIMITED_RANGE
        for index, rgb in enumerate(frames):
            frame = av.VideoFrame.from_numpy_buffer(rgb, "rgb24")
            frame = reformatter.reformat(
                frame, format="yuv420p", dst_colorspace="ITU709", dst_color_range="MPEG"
            )
            frame.pts = index
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def read_video_comment(path: Path) -> str:
    """Return the comment of an MP4 file. It is empty if there is none, or if the file is not an MP4."""
    import av

    try:
        with av.open(str(path.resolve()), format="mp4") as container:
            return container.metadata.get("comment", "")
    except av.FFmpegError:
        return ""
