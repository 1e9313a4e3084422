"""How many workers the coming runs will keep busy in each minute."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache
from itertools import accumulate, groupby, pairwise


@lru_cache(maxsize=8)
def by_minute(
    runs: tuple[tuple[tuple[range, ...], int], ...], origin: int, minutes: int
) -> list[float]:
    """Each is the times at which a pipeline starts, and how long it takes. All are seconds."""
    # By a step in minutes: from which minute on the load changes at every such step, and by what.
    changes: dict[int, Counter[int]] = defaultdict(Counter)
    for times, length in ((some, length) for every, length in runs for some in every):
        first, (whole, rest) = (times.start - origin) // 60, divmod(length, 60)
        step = times.step // 60 if len(times) > 1 else minutes
        rays = changes[step]
        for minute, change in ((first, 60), (first + whole, rest - 60), (first + whole + 1, -rest)):
            rays[minute] += change
            rays[minute + len(times) * step] -= change

    slope = [0] * minutes
    for step, rays in changes.items():
        starts = sorted((minute % step, minute) for minute in rays if minute < minutes)
        for _, same in groupby(starts, key=lambda each: each[0]):
            change = 0
            for start, stop in pairwise([*(minute for _, minute in same), minutes]):
                if change := change + rays[start]:
                    slope[start:stop:step] = [each + change for each in slope[start:stop:step]]
    return [seconds / 60 for seconds in accumulate(slope)]


def crowded(load: list[float], workers: int) -> Iterator[range]:
    """The stretches of minutes in which more is due than the workers can take."""
    minute = 0
    for is_over, same in groupby(load, key=float(workers).__lt__):
        length = len(list(same))
        if is_over:
            yield range(minute, minute + length)
        minute += length
