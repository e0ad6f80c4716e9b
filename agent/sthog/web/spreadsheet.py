"""Tables as CSV and as workbooks that a spreadsheet opens safely."""

import csv
import io
import itertools
from collections.abc import Iterable, Iterator, Sequence

import xlsxwriter

CHUNK_LETTERS = 1 << 16
SHEET_ROWS = 1_048_575  # that Excel holds below a heading
COLUMN_LETTERS = 21
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
WORKBOOK = {
    "constant_memory": True,
    "strings_to_formulas": False,
    "strings_to_urls": False,
    "remove_timezone": True,  # a cell's date has none: it keeps the local time
    "default_date_format": "yyyy-mm-dd hh:mm:ss",
}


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


def as_xlsx(title: str, heading: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    """Strings stay text, however like a number they look, and datetimes become dates. A full sheet is continued."""
    buffer, rest = io.BytesIO(), iter(rows)
    with xlsxwriter.Workbook(buffer, WORKBOOK) as book:
        for number in itertools.count(1):
            sheet, written = book.add_worksheet(title if number == 1 else f"{title} {number}"), 0
            for column, name in enumerate(heading):
                sheet.set_column(column, column, max(COLUMN_LETTERS, len(name) + 2))
            sheet.freeze_panes(1, 0)
            sheet.write_row(0, 0, heading, book.add_format({"bold": True}))
            for written, row in enumerate(itertools.islice(rest, SHEET_ROWS), 1):
                sheet.write_row(written, 0, row)
            if written < SHEET_ROWS:
                break
    return buffer.getvalue()
