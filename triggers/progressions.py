"""Many times as a few ranges, so that a trigger of every minute costs no more than a daily one."""

from collections.abc import Iterable, Sequence


def progressions(stretches: Iterable[Sequence[int]]) -> tuple[range, ...]:
    """The same numbers in the same order, which must be ascending."""
    found: list[range] = []
    for stretch in stretches:
        if isinstance(stretch, range):
            found += [stretch] if stretch else []
            continue
        for number in stretch:
            last = found[-1] if found else range(0)
            step = number - last[-1] if last else 0
            if step and (len(last) == 1 or step == last.step):
                found[-1] = range(last.start, number + 1, step)
            else:
                found.append(range(number, number + 1))
    return tuple(found)
