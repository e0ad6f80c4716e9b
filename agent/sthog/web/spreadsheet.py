"""Tables as CSV that a spreadsheet opens safely."""

import csv
import io
from collections.abc import Iterable, Iterator

CHUNK_LETTERS = 1 << 16


def as_csv(heading: Iterable[str], rows: Iterable[Iterable[object]]) -> Iterator[str]:
    """With a byte-order mark, or Excel garbles names; and with no cell that a spreadsheet would run."""
    buffer = io.StringIO()
    buffer.write("\ufeff")
    writer = csv.writer(buffer)
    writer.writerow(heading)
    for row in rows:
        writer.writerow(
            f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell for cell in row
        )
        if buffer.tell() > CHUNK_LETTERS:
            yield buffer.getvalue()
            buffer.seek(0)
            buffer.truncate()
    yield buffer.getvalue()
