import collections
import itertools

from sthog.store import visits
from sthog.store.history import END, History


def check_journeys(database):
    """The cache is what its one function makes afresh, and people, journeys and counts all tell the same story."""
    cached = database.run("SELECT * FROM visits ORDER BY person, place")
    with database.transaction():
        visits.rebuild_all(database)
    assert cached == database.run("SELECT * FROM visits ORDER BY person, place")

    history, walks, owners = History(database), collections.Counter(), []
    for person in history.people(END, 10_000):
        journey = history.journey(person.person, 0, 10_000)[::-1]
        assert (person.visits, person.cameras) == (len(journey), len({visit.camera for visit in journey}))
        assert [visit.origin for visit in journey] == [None, *(visit.camera for visit in journey[:-1])]
        walks.update((a.camera, b.camera) for a, b in itertools.pairwise(journey))
        owners += [(track, person.person) for visit in journey for track in visit.tracks]
    assert walks == {(link.origin, link.camera): link.count for link in history.traffic()}
    assert sorted(owners) == sorted(database.run("SELECT track, person FROM tracks WHERE person IS NOT NULL"))
    return walks
