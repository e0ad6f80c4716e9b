"""Writes a piece of video as a recorder exports it."""

from fractions import Fraction

import av


def write_piece(path, pictures, fps=10, *, created=None, first_stamp=0.0, layout=None):
    """`pictures` are BGR arrays or PyAV's frames. The container follows from the name."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(path, "w", layout) as container:
        if created:
            container.metadata["creation_time"] = created
        options = {"preset": "ultrafast", "crf": "16", "threads": "1", "g": str(round(2 * fps))}
        stream = container.add_stream("libx264", Fraction(fps), options)
        for number, picture in enumerate(pictures):
            frame = picture if isinstance(picture, av.VideoFrame) else av.VideoFrame.from_ndarray(picture, "bgr24")
            if not number:
                stream.codec_context.width, stream.codec_context.height = frame.width, frame.height
            frame.pts, frame.time_base = number + round(first_stamp * fps), 1 / Fraction(fps)
            frame.pict_type = av.video.frame.PictureType.NONE
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path
