"""Which names mean the same micrograph, when each program writes its name in another way."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache, partial
from itertools import islice

from cryobake.errors import InputError
from cryobake.picks import PickSet

# Stems may contain dots, so only known extensions are removed.
_IMAGE_EXTENSION = r"\.(?:mrcs?|tiff?|png|jpe?g|eer|hdf|dm[34]|spi)"
_PICK_EXTENSION = r"\.(?:star|c?box|pos|json|txt|[ct]sv|coords?|dat)"
_PICKER_SUFFIX = r"_(?:autopick|automatch|manualpick|topazpicks|extract|info|BoxNet\w*)"
_IMAGE_SUFFIX = (
    r"_(?:(?:patch|rigid)_aligned|doseweighted|dose_weighted|denoised|aligned_mic|particles"
    r"|noDW|DWS?)"
)
_IMAGE_END = re.compile(f"(?<=.){_IMAGE_EXTENSION}$", re.IGNORECASE)
_PICKER_END = re.compile(f"(?<=.){_PICKER_SUFFIX}$")
_ANY_END = re.compile(
    f"(?<=.)(?:{_IMAGE_EXTENSION}|{_PICK_EXTENSION}|{_PICKER_SUFFIX}|{_IMAGE_SUFFIX})$",
    re.IGNORECASE,
)
# cryoSPARC puts a 64-bit number in front, now padded to 21 digits. A timestamp is not one.
_UIDS = re.compile(r"^(?:(?!20\d\d[01]\d[0-3]\d{7,10}_)\d{15,21}_(?=.))+")
_MOST_FOLDERS = 16


def match_names(names: Iterable[str], known: Iterable[str]) -> dict[str, str]:
    """Return the known name that each of `names` means, leaving out those that match none.

    The strictest rule that finds a name wins: as written; without the extension; without
    cryoSPARC's UID; without known suffixes and letter case. Under each rule, more shared folders
    win. Two names never get the same known one, and a tie either way is an error. Where both
    sides use the folder `A`, `A/001` is never `B/001`.
    """
    given, targets = list(dict.fromkeys(names)), dict.fromkeys(known)
    matches = {name: name for name in given if name in targets}
    if len(matches) in (len(given), len(targets)):
        return matches
    shared = {_home(name) for name in given} & {_home(name) for name in targets} - {None}
    for key in _rules(given, targets):
        taken, candidates = set(matches.values()), _grouped(targets, key)
        for value, claimants in _grouped((n for n in given if n not in matches), key).items():
            if value is not None and not taken.issuperset(found := candidates.get(value, [])):
                matches |= _only_pair(claimants, found, shared)
        if len(matches) in (len(given), len(targets)):
            break
    return {name: matches[name] for name in given if name in matches}


def align_names(sets: Mapping[str, PickSet]) -> dict[str, PickSet]:
    """Give each micrograph one name across sets: the fullest that any of them has for it."""
    known: dict[str, None] = {}
    aligned = {}
    for label in sorted(sets, key=lambda label: _fullness(sets[label]), reverse=True):
        picks = sets[label]
        try:
            matches = match_names(picks.micrographs, known)
        except InputError as error:
            raise InputError(f"{label}: {error}") from error
        names = tuple(matches.get(name, name) for name in picks.micrographs)
        aligned[label] = replace(picks, micrographs=names)
        known |= dict.fromkeys(names)
    return {label: aligned[label] for label in sets}


def suffix_advice(unmatched: Iterable[str], known: Iterable[str]) -> str:
    """Return a sentence on the suffix that keeps names from matching, if there is one."""
    cores = set(map(core, known))
    for name in islice(map(stem, unmatched), 20):
        for cut in reversed([match.start() for match in re.finditer(r"[_.-](?=[A-Za-z])", name)]):
            if core(name[:cut]) in cores:
                return f" If {name[cut:]} is no part of a name, give --name-suffix={name[cut:]}"
    return ""


def folders(name: str) -> tuple[str, ...]:
    """Return the folders in a name, whichever way its slashes lean."""
    return tuple(part for part in name.replace("\\", "/").split("/")[:-1] if part.strip("."))


def base_name(name: str) -> str:
    """Return a name without its folders."""
    return name.replace("\\", "/").rpartition("/")[2]


def stem(name: str) -> str:
    """Return a name without its folders and image extension."""
    return _IMAGE_END.sub("", base_name(name))


def has_image_extension(name: str) -> bool:
    """Say whether a name ends in .mrc, .tif or the like."""
    return bool(_IMAGE_END.search(name))


def core(name: str) -> str:
    """Return the part of a name that every program keeps, in lower case."""
    text, removed = _without_uid(name), 1
    while removed:
        text, removed = _ANY_END.subn("", text)
    return text.casefold().replace(".", "_")  # RELION's motion correction replaces dots


def without_picker_suffix(file_stem: str) -> str:
    """Return the name of the micrograph that a per-micrograph pick file is named after."""
    return _PICKER_END.sub("", file_stem)


def distinct_stems(names: Iterable[str]) -> list[str]:
    """Shorten names to their stems, keeping folders or extensions only where two would clash."""
    full = list(names)
    short = [stem(name) for name in full]
    for longer in (lambda name: "/".join([*folders(name), stem(name)]), str):
        uses = Counter(short)
        short = [s if uses[s] == 1 else longer(name) for s, name in zip(short, full, strict=True)]
    return short


def _without_uid(name: str) -> str:
    return _UIDS.sub("", stem(name))


def _rules(names: list[str], known: Iterable[str]) -> Iterator[Callable[[str], Hashable]]:
    """Yield ways to turn a name into a key, strictest first. None is no key."""
    folders_of = cache(folders)
    depth = min(max(map(len, map(folders_of, side)), default=0) for side in (names, known))

    def key(shorten: Callable[[str], str], shared: int, name: str) -> Hashable:
        parts = folders_of(name)
        return (parts[len(parts) - shared :], shorten(name)) if len(parts) >= shared else None

    for shorten in map(cache, (base_name, stem, _without_uid, core)):
        for shared in range(min(depth, _MOST_FOLDERS), -1, -1):
            yield partial(key, shorten, shared)


def _grouped(names: Iterable[str], key: Callable[[str], Hashable]) -> dict[Hashable, list[str]]:
    groups = defaultdict(list)
    for name in names:
        groups[key(name)].append(name)
    return groups


def _home(name: str) -> str | None:
    return next(reversed(folders(name)), None)


def _only_pair(claimants: list[str], found: list[str], shared: set[str | None]) -> dict[str, str]:
    """Pair the names that share a key, unless their folders tell them apart."""
    if len(found) > 1:
        raise InputError(
            f"the micrograph name {claimants[0]!r} is ambiguous: it could be {found[0]!r} or "
            f"{found[1]!r}; give it in full, with its folder"
        )
    if len(claimants) > 1:
        raise InputError(
            f"the micrograph name {found[0]!r} is ambiguous: both {claimants[0]!r} and "
            f"{claimants[1]!r} match it"
        )
    homes = {_home(claimants[0]), _home(found[0])}
    apart = len(homes - {None}) == 2 and homes & shared
    return {} if apart else {claimants[0]: found[0]}


def _fullness(picks: PickSet) -> tuple[bool, int, int, tuple[str, ...]]:
    """Rank sets by how much their names say, so that the order they came in does not matter."""
    first = picks.micrographs[0] if picks.micrographs else ""
    return has_image_extension(first), len(first), len(picks.micrographs), picks.micrographs
