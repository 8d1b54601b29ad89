"""Units of time, angular rate and acceleration, as headers, comments and options spell them."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import product
from typing import Literal, NamedTuple

from unglass.runtime.errors import UnglassError

Dimension = Literal["time", "rate", "acceleration"]
STANDARD_GRAVITY = 9.80665  # m/s²


class UnitError(UnglassError):
    """A unit that is unknown or ambiguous."""


class Unit(NamedTuple):
    text: str  # as written
    scale: float  # the factor to s, rad/s or m/s²


class UnitOverrides(NamedTuple):
    """Units that the user states. They take precedence over the log's."""

    time: Unit | None = None
    rate: Unit | None = None


def _expand_spellings(groups: dict[str, float]) -> dict[str, float]:
    return {spelling: scale for spellings, scale in groups.items() for spelling in spellings.split()}


_PREFIXES = {"": 1.0} | _expand_spellings({"c centi": 1e-2, "m milli": 1e-3, "u micro": 1e-6, "n nano": 1e-9})
_SECONDS = ("s", "sec", "secs", "second", "seconds")
_LONG_TIMES = _expand_spellings({"min minute minutes": 60, "h hr hour hours": 3600})
_ANGLES = _expand_spellings({"rad radian radians": 1, "° deg degree degrees": math.pi / 180})
_REVOLUTIONS = _expand_spellings({"rev revolution revolutions": math.tau})
_LENGTHS = _expand_spellings({"m meter meters metre metres": 1, "cm": 1e-2, "mm": 1e-3, "ft": 0.3048})
# The keys are results of `_normalize_unit`. U+FFFD is a µ or ² that was not saved as UTF-8.
_SCALES: dict[Dimension, dict[str, float]] = {
    "time": {prefix + second: scale for (prefix, scale), second in product(_PREFIXES.items(), _SECONDS)}
    | _LONG_TIMES
    | {"\ufffds": 1e-6},
    "rate": {
        form.format(prefix + angle, time): prefix_scale * radians / seconds
        for (prefix, prefix_scale), (angle, radians), (time, seconds), form in product(
            _PREFIXES.items(),
            (_ANGLES | _REVOLUTIONS).items(),
            (dict.fromkeys(_SECONDS, 1.0) | _LONG_TIMES).items(),
            ("{}/{}", "{}per{}", "{}p{}", "{}{}-1", "{}{}"),
        )
    }
    | {f"{prefix}dps": scale * math.pi / 180 for prefix, scale in _PREFIXES.items()}
    | _ANGLES
    | {"rpm": math.tau / 60, "1/s": 1.0, "s-1": 1.0},
    "acceleration": {
        form.format(length, second): metres
        for (length, metres), second, form in product(
            _LENGTHS.items(), _SECONDS, ("{}/{}2", "{0}/{1}/{1}", "{}{}-2", "{}{}2", "{}p{}2", "{}/{}\ufffd")
        )
    }
    | {"g": STANDARD_GRAVITY, "mg": STANDARD_GRAVITY / 1000},
}
_REMEDIES: dict[Dimension, str] = {
    "time": "give --time-unit s, ms, us or ns",
    "rate": "give --gyro-unit, such as rad/s, deg/s or, for counts, '0.061 deg/s'",
    "acceleration": "convert the column to m/s^2 or g",
}

_NUMBER = r"\d*[.,]?\d+(?:e[-+]?\d+)?"
# Words that stand where a unit would, and do not affect the scale.
_QUALIFIERS = re.compile(
    r"\bsince\b[^,(\[]*|\b(in|si|utc|gmt|unix|posix|epoch|local|time|uptime|elapsed|monotonic|relative|absolute"
    r"|(un)?(calibrated|filtered|biased)|body|device|frame|roll|pitch|yaw|(float|double|u?int|long)\d*)\b"
)
_SUBJECTS: dict[Dimension, str] = {
    "time": r"\b(time|timestamp|t|ts)s?\b",
    "rate": r"gyr|\b(rates?|angular|rotation|omega|[gw][xyz])\b",
    "acceleration": r"\bacc(el\w*)?\b|\b(gravity|a[xyz])\b",
}
# A comment about the sensor's settings has units too, but not those of the columns.
_SETTINGS = re.compile(r"range|full.?scale|noise|bias\b|drift|offset|exposure|interval|period|duration|readout|zone")
_INTRODUCER = r"(?:\bin\b|\b(?:is|are)\b|[:=(\[])\s*"
_MENTIONS: dict[Dimension, str] = {  # units that identify their dimension wherever they stand
    "time": r"(?:[mun]|milli|micro|nano)sec(?:ond)?s?|[mun]s",
    "rate": r"(?:[a-z]*(?:rad(?:ian)?|deg(?:ree)?|rev(?:olution)?)s?|m?[°\ufffd])"
    r"(?:\s*/\s*[a-z]+|\s+per\s+[a-z]+|[ *·.]?s\^?-1)|[a-z]?dps|rp[ms]",
    "acceleration": r"[a-z]{1,2}(?:/s(?:ec)?(?:\^?2|/s)|[ *·.]s\^?-2)",
}
_DECLARED: dict[Dimension, str] = {  # words that are a unit only after the quantity's name, as in "gyro in counts"
    "time": r"s|secs?|seconds|minutes|ticks",
    "rate": r"m?(?:deg(?:rees)?|rad(?:ians)?)|\w+/s(?:ec)?|(?:raw |adc )*counts",
    "acceleration": r"m?g|(?:raw |adc )*counts",
}


def _fold_text(text: str) -> str:
    """Lower case, with one spelling of the degree sign, the micro sign and exponents."""
    text = unicodedata.normalize("NFKC", re.sub("[º˚]", "°", text)).lower()
    return text.replace("\N{GREEK SMALL LETTER MU}", "u").replace("\N{MINUS SIGN}", "-")


def _normalize_unit(text: str) -> str:
    return re.sub(r'[\s()\[\]^*·.,"]', "", _QUALIFIERS.sub("", text.replace("_", " "))).strip("-")


def find_unit(text: str, dimension: Dimension) -> Unit | None:
    """None if `text` is not a unit of `dimension`. A factor may precede it, as in "0.061 deg/s"."""
    name, factor = _fold_text(text).strip(), 1.0
    if match := re.fullmatch(rf"({_NUMBER})\s*\*?\s*([^\d/.,].*)", name):
        factor, name = float(match[1].replace(",", ".")), match[2]
    scale = factor * _SCALES[dimension].get(_normalize_unit(name), 0.0)
    return Unit(text, scale) if 0 < scale < math.inf else None


def is_unit(text: str) -> bool:
    """Of any dimension, or a sensor's counts."""
    return text.lower() in ("lsb", "counts", "ticks") or any(find_unit(text, dimension) for dimension in _SCALES)


def parse_unit(text: str, dimension: Dimension, subject: str) -> Unit | None:
    """None if `text` states no unit. `subject` names its origin in the error for an unknown one."""
    if not _normalize_unit(_fold_text(text)):
        return None
    if unit := find_unit(text, dimension):
        return unit
    if "\ufffd" in text:
        raise UnitError(f"{subject} has the unreadable unit {text!r}; save the file as UTF-8")
    raise UnitError(f"{subject} has the unknown {dimension} unit {text!r}; {_REMEDIES[dimension]}")


def resolve_column_units(
    source: str, unit_texts: dict[str, str], comments: Iterable[str], dimension: Dimension
) -> list[Unit] | None:
    """The unit of each column in `unit_texts`, or None if the log states none.

    A column without a unit has that of the other axes, or else that of the comments.
    """
    units = [parse_unit(text, dimension, f"{source}: the column {name}") for name, text in unit_texts.items()]
    stated = [unit for unit in units if unit]
    if len(stated) == len(units):
        return stated
    if not stated:
        texts = (text for comment in comments for text in _find_comment_units(comment, dimension))
        stated = [unit for text in texts if (unit := parse_unit(text, dimension, f"{source}: a comment"))]
    if other := next((unit for unit in stated if not math.isclose(unit.scale, stated[0].scale)), None):
        conflict = f"{stated[0].text!r} and {other.text!r}"
        raise UnitError(f"{source} states both {conflict} for {', '.join(unit_texts)}; {_REMEDIES[dimension]}")
    return [unit or stated[0] for unit in units] if stated else None


def _find_comment_units(comment: str, dimension: Dimension) -> Iterator[str]:
    """The texts in `comment` that state a unit of `dimension`, known or not."""
    line = _fold_text(comment).replace('"', "").strip("#%/ \t,;")
    clauses = [clause.strip() for clause in re.split(r"[;\t|]|(?<!\d),|,(?!\d)|\.\s", line)]
    label = re.match(r"units?\s*[:=,;\t]\s*", line)
    cells = [cell.strip("()[]") for cell in re.split(r"[;,\s]+", line[label.end() if label else 0 :]) if cell]
    if cells and all(map(is_unit, cells)) and (label or len(cells) > 1):  # a list of units
        known = [cell for cell in cells if find_unit(cell, dimension)]
        yield from known or ([] if dimension == "time" else [cell for cell in cells if cell in ("lsb", "counts")])
        return
    if label and len(cells) == 1 and cells[0][0].isalpha() and dimension != "time" and _normalize_unit(cells[0]):
        yield cells[0]
    for clause in clauses:
        if not _SETTINGS.search(clause):
            yield from _find_clause_units(clause, dimension, is_labelled=bool(label))


def _find_clause_units(clause: str, dimension: Dimension, *, is_labelled: bool) -> Iterator[str]:
    subject = re.search(_SUBJECTS[dimension], clause)
    if subject or is_labelled or dimension != "time":
        end = r"(?:\s*[x*]\s*\d+)?(?![\w/^])"  # a trailing factor is part of the text, which makes it unknown
        for match in re.finditer(rf"(?<![a-z/])(?<!/\()({_NUMBER}\s*)?(?:{_MENTIONS[dimension]}){end}", clause):
            before = clause[: match.start()]
            is_measurement = match[1] and not re.search(r"(\bin|\bunits?( of|\s*[:=]))\s*$", before)
            if not is_measurement and not re.search(r"\bfrom\s*$", before):
                yield match[0]
    if subject:
        other_subjects = "|".join(pattern for other, pattern in _SUBJECTS.items() if other != dimension)
        predicate = re.split(other_subjects, clause[subject.end() :])[0]
        declared = rf"{_INTRODUCER}({_DECLARED[dimension]})(?![\w/^]|\s*(?:per\b|/|s\^?-))"
        yield from (text for text in re.findall(declared, predicate) if text != "samples/s")
        yield from re.findall(r"\bunits?\s*[:=]\s*([a-z][^\s]*)$", predicate)
    names_sensor = re.search("|".join([*_SUBJECTS.values(), "magn|temp"]), clause)
    if dimension != "time" and (subject or not names_sensor):
        yield from re.findall(r"\blsb", clause)
