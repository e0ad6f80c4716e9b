"""The API's parameters, and how wrong ones are refused."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Annotated, Generic, TypeVar
from zoneinfo import ZoneInfo

from fastapi import HTTPException, Path, Query, Request
from fastapi.dependencies.models import Dependant

from sthog.errors import UserError
from sthog.localtime import parse_instant
from sthog.store.history import END, Filter

Item = TypeVar("Item")
Limit = Annotated[int, Query(ge=1, le=1000)]
Number = Annotated[int, Query(ge=0, le=END)]
PersonNumber = Annotated[int, Path(ge=1, le=END)]
TrackId = Annotated[str, Path(pattern=r"^[0-9a-f]{16}-\d{1,10}$")]
Time = Annotated[str | None, Query(max_length=64, description="ISO 8601; without an offset, in the site's zone")]
LATEST_TIME = 2.5e11  # before the year 10000


@dataclass
class Page(Generic[Item]):
    """`next` is the value to ask with for the following page, or null at the end."""

    items: list[Item]
    next: int | None


def with_offset(text: str) -> str:
    """An offset's plus that was not escaped arrives as a space."""
    return re.sub(r"(:[\d.]+) (\d\d:?\d\d)$", r"\1+\2", text)


def filter_in(zone: ZoneInfo) -> Callable[..., Filter]:
    """The dependency that reads the filters."""

    def instant(name: str, text: str | None) -> float | None:
        if text is None:
            return None
        try:
            time = parse_instant(with_offset(text), zone)
        except UserError as error:
            raise HTTPException(422, f"{name}: {error}") from None
        return min(max(time, 0), LATEST_TIME)

    def wanted(
        camera: Annotated[str | None, Query(max_length=48, pattern=r"^[^\x00]*$")] = None,
        person: Number | None = None,
        since: Time = None,
        until: Time = None,
    ) -> Filter:
        first, last = instant("since", since), instant("until", until)
        if first is not None and last is not None and first > last:
            raise HTTPException(422, "the start (since) is after the end (until)")
        return Filter(camera, person, first, last)

    return wanted


def refuse_unknown(request: Request) -> None:
    """A misspelt filter that was passed over would give everything, as if it had been applied."""
    known = sorted(set(_parameters(request.scope["route"].dependant)))
    if unknown := sorted(request.query_params.keys() - set(known)):
        offer = f"it takes {', '.join(known)}" if known else "it takes none"
        raise HTTPException(422, f"{unknown[0][:60]!r} is no parameter of {request.url.path}: {offer}")


def _parameters(dependant: Dependant) -> Iterator[str]:
    yield from (field.alias for field in dependant.query_params)
    for inner in dependant.dependencies:
        yield from _parameters(inner)
