"""Video as recorders export it."""

from fractions import Fraction

import av

from sthog.demo.stage import Room, Walk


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


def export_site(folder):
    """Two cameras' exports from 08:00 on 2 January 2025. Walker 0 passes the door, and the hall twice.

    At the door, walker 0 is in view across the first join, and the second piece overlaps the third. Walker 1 follows.
    The hall's second piece comes two hours after its first.
    """
    door = list(Room().film([Walk(0, 0.3), Walk(1, 2.5, depth=0.7)], 9))
    write_piece(folder / "door/ch1_20250102080000_20250102080002.mp4", door[:20])
    write_piece(folder / "door/Door 2025-01-02 08.00.02.MKV", door[20:60])
    write_piece(folder / "door/2025-01-02/08.00.04.ts", door[40:], first_stamp=77)
    (folder / "door/player.exe").write_bytes(b"MZ")
    hall = Room((205, 200, 190), (140, 140, 150))
    write_piece(
        folder / "hall/2025-01-02/clip.mp4", hall.film([Walk(0, 0.5, depth=0.5)], 5), created="2025-01-02T07:00:10Z"
    )
    write_piece(folder / "hall/20250102T100000.avi", hall.film([Walk(0, 0.5, depth=0.6)], 5))
    return folder
