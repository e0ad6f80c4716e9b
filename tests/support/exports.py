"""A rendered site as its recorder exports it."""

from sthog.demo.stage import Room, Walk
from tools.recorder import write_piece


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
