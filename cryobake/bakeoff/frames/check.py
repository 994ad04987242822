"""Tests whether a set's coordinates are in the same frame as other sets', or as the images."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from statistics import median_high
from typing import Literal

from cryobake.bakeoff.frames.correction import Correction, correct_frame
from cryobake.bakeoff.frames.other_set import OtherSet
from cryobake.bakeoff.frames.search import FrameSearch
from cryobake.bakeoff.frames.witness import bounds_of
from cryobake.models import Report, Shape
from cryobake.picks import PickSet

_MOST_OTHERS, _MOST_SEARCHES = 12, 3


class FrameCheck(Report):
    """Whether a set is in the right frame."""

    state: Literal["fits", "misfit", "unknown"]
    """A misfit plainly fits another frame. A set that fits in none, like poor picks, is unknown."""
    correction: Correction | None = None
    """What a misfit needs."""
    message: str


_UNKNOWN = FrameCheck(state="unknown", message="Nothing confirms its frame, or suggests another.")


def check_frame(
    picks: PickSet,
    others: Mapping[str, PickSet] | None = None,
    *,
    radius_px: float,
    shapes: Mapping[str, Shape] | None = None,
    images: Mapping[str, Path] | None = None,
) -> FrameCheck:
    """Test a set against others that are in the right frame and, failing that, against the images.

    All must name their micrographs alike. `radius_px` is about half a particle's diameter. Without
    `shapes`, a mirror's correction estimates the size. Only a few micrographs are looked at.
    """
    check = _decide(_before_sets(picks, others or {}, radius_px, shapes))
    if check.state == "unknown" and images:
        return _decide(_before_images(picks, images, radius_px))
    return check


def check_frames(
    sets: Mapping[str, PickSet],
    *,
    radius_px: float,
    reference: str | None = None,
    shapes: Mapping[str, Shape] | None = None,
    images: Mapping[str, Path] | None = None,
) -> dict[str, FrameCheck]:
    """Test several sets, none of which is known to be in the right frame.

    Where they disagree, the images decide. Without images, the right frame is one of the right
    size; and of those, that of the most sets, then the reference's, then the first set's.
    """
    spanning = _spanning(sets, reference, shapes)
    camps = _camps(sets, radius_px)
    camps.sort(key=lambda camp: (spanning.isdisjoint(camp), -len(camp), reference not in camp))
    checks = _seen_in_images(sets, camps, radius_px, images or {})
    # A set that the images found amiss is put right, and then serves as evidence for the rest.
    trusted = {
        name: correct_frame(sets[name], check.correction or Correction(), shapes)
        for name, check in checks.items()
    }
    for camp in camps:
        for name in camp:
            if name not in checks:
                checks[name] = check_frame(sets[name], trusted, radius_px=radius_px, shapes=shapes)
                if checks[name].state != "misfit":
                    trusted[name] = sets[name]
        if camp[1:] and checks[camp[0]].state == "unknown":
            checks[camp[0]] = _fits(camp[1])
    return {name: checks[name] for name in sets}


def _decide(searches: Iterable[tuple[str, FrameSearch]]) -> FrameCheck:
    """Ask each witness about the set as it lies, which is quick, and then a few about any frame."""
    asked, shifted = [], None
    for name, search in searches:
        correction = search.as_it_lies()
        if correction == Correction():
            return _fits(name)
        shifted = shifted or (correction and _misfit(name, correction))
        asked.append((name, search))
    if shifted:
        return shifted
    for name, search in asked[:_MOST_SEARCHES]:
        if correction := search.in_any_frame():
            return _fits(name) if correction == Correction() else _misfit(name, correction)
    return _UNKNOWN


def _fits(witness: str) -> FrameCheck:
    return FrameCheck(state="fits", message=f"It is in the same frame as {witness}.")


def _misfit(witness: str, correction: Correction) -> FrameCheck:
    message = f"It is in another frame than {witness}, and fits after this: {correction}."
    return FrameCheck(state="misfit", correction=correction, message=message)


def _before_sets(
    picks: PickSet,
    others: Mapping[str, PickSet],
    radius_px: float,
    shapes: Mapping[str, Shape] | None,
) -> Iterator[tuple[str, FrameSearch]]:
    asked = 0
    for name, other in others.items():
        if asked < _MOST_OTHERS and (witness := OtherSet.of(picks, other, radius_px)):
            known = shapes and all(each in shapes for each, xy in picks.items() if len(xy))
            yield name, FrameSearch(witness, shapes if known else None, radius_px)
            asked += 1


def _before_images(
    picks: PickSet, images: Mapping[str, Path], radius_px: float
) -> Iterator[tuple[str, FrameSearch]]:
    from cryobake.bakeoff.frames.images import Images

    if witness := Images.of(picks, images, radius_px):
        yield "the images", FrameSearch(witness, witness.shapes, radius_px)


def _seen_in_images(
    sets: Mapping[str, PickSet],
    camps: list[list[str]],
    radius_px: float,
    images: Mapping[str, Path],
) -> dict[str, FrameCheck]:
    """Return the check of the first set whose frame the images settle, if there is one."""
    for name, *_ in camps[:_MOST_SEARCHES]:
        check = check_frame(sets[name], radius_px=radius_px, images=images)
        if check.state != "unknown":
            return {name: check}
    return {}


def _camps(sets: Mapping[str, PickSet], radius_px: float) -> list[list[str]]:
    """Group the sets that fit each other as they lie, in the order given."""
    camps: list[list[str]] = []
    for name, picks in sets.items():
        own = [name]
        for camp in list(camps):
            searches = _before_sets(picks, {n: sets[n] for n in camp}, radius_px, None)
            if any(search.as_it_lies() == Correction() for _, search in searches):
                camps.remove(camp)
                own += camp
        camps.append([each for each in sets if each in own])
    return sorted(camps, key=lambda camp: list(sets).index(camp[0]))


def _spanning(
    sets: Mapping[str, PickSet], reference: str | None, shapes: Mapping[str, Shape] | None
) -> set[str]:
    """Return the sets that reach about as far as the micrographs do, as best that is known."""
    reach = {name: bounds_of(picks)[1].max() for name, picks in sets.items() if len(picks)}
    if not reach:
        return set()
    size = reach[reference] if reference in reach else median_high(reach.values())
    if shapes:
        size = median_high(map(max, shapes.values()))
    return {name for name, far in reach.items() if 0.75 * size <= far <= size / 0.75}
