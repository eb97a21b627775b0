"""Makes small mistakes in C and C++ source, by pattern. One that does not compile is no mutant."""

import hashlib
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

Edit = tuple[int, int, str]  # the text from the first position up to the second becomes the third

NOT_CODE = re.compile(r'/\*.*?\*/|//[^\n]*|"(?:\\.|[^"\\])*"|^#[^\n]*', re.DOTALL | re.MULTILINE)
NARROWER = {
    "uint64_t": ["uint32_t"],
    "int64_t": ["int32_t", "int16_t"],
    "size_t": ["uint16_t", "uint8_t"],
    "uint32_t": ["uint16_t", "uint8_t"],
    "int32_t": ["int16_t"],
    "unsigned": ["uint8_t"],
    "int": ["int16_t"],
}
# Members of CPython's own structures that are easily taken for one another.
LOOKALIKES = [
    ["co_name", "co_qualname", "co_filename"],
    ["co_firstlineno", "_co_firsttraceable"],
    ["next", "prev"],
    ["native_thread_id", "thread_id", "id"],
    ["ascii", "compact"],
    ["name", "file"],
    ["parent", "coroutine"],
]


@dataclass(frozen=True)
class Mistake:
    path: Path
    kind: str
    line: int
    before: str  # the whole lines that it touches, with their blanks folded
    after: str
    source: str

    @property
    def key(self) -> str:
        """It stays the same when other lines change."""
        text = f"{self.path.name}\n{self.before}\n{self.after}"
        return hashlib.sha256(text.encode()).hexdigest()[:8]


def _find_operand_end(code: str, start: int, step: int) -> int:
    """Where the operand of && or || that begins at `start` ends, going in one direction."""
    opening, closing = ("([{", ")]}") if step > 0 else (")]}", "([{")
    depth, at = 0, start
    while depth > 0 or not (
        code[at] in closing + ";,?"
        or code[min(at, at + step) :][:2] in ("&&", "||")
        or code[at - 1 : at + 2] in (" = ", " : ", "|= ", "&= ")
        or code.endswith("return ", 0, at + 1)
    ):
        depth += (code[at] in opening) - (code[at] in closing)
        at += step
    return at


def _drop_checks(code: str) -> Iterator[Edit]:
    """A term of a condition goes, or a whole early exit. A term may be a field of a key."""
    for match in re.finditer(r"&&|\|\|", code):
        yield match.start(), _find_operand_end(code, match.end(), 1), ""
        first = _find_operand_end(code, match.start() - 1, -1)
        if code[first] not in "&|":
            yield first + 1, match.end(), ""
    for match in re.finditer(r"\bif \([^;{}]*\)\s*(return[^;]*|continue|break);", code):
        if not re.search(r"&&|\|\|", match[0]):
            yield match.start(), match.end(), ";"


def _drop_rereads(code: str) -> Iterator[Edit]:
    """The core reads again each value that it takes, and none that it peeks at."""
    for match in re.finditer(r"\bsr_take(?=\()", code):
        yield *match.span(), "sr_peek"


def _shift_bounds(code: str) -> Iterator[Edit]:
    for match in re.finditer(r"(?<= )[<>]=?(?=\s)", code):
        yield *match.span(), match[0][0] + "=" * (len(match[0]) == 1)
    for match in re.finditer(r" [+-] 1\b", code):
        yield *match.span(), ""


def _narrow_integers(code: str) -> Iterator[Edit]:
    for match in re.finditer(rf"\b({'|'.join(NARROWER)})(?= \w+ = )", code):
        for narrower in NARROWER[match[0]]:
            yield *match.span(), narrower


def _list_field_groups(root: Path) -> list[list[str]]:
    """The fields of one structure that have one width."""
    groups: dict[tuple[str, str], list[str]] = {}
    text = (root / "src/layout/fields.def").read_text()
    for kind, name, width in re.findall(r'^SR_FIELD\((\w+), (\w+), "[^"]+", (\d)\)', text, re.M):
        groups.setdefault((kind, width), []).append(f"SR_{name}")
    return [group for (kind, width), group in groups.items() if width != "0"]


def _swap_fields(code: str, groups: list[list[str]]) -> Iterator[Edit]:
    """Each becomes the next of its group."""
    for group in (group for group in groups if len(group) > 1):
        start = r"\b" if group[0].startswith("SR_") else r"(?<=[.>])"
        for match in re.finditer(rf"{start}({'|'.join(group)})\b", code):
            yield *match.span(), group[(group.index(match[0]) + 1) % len(group)]


def _fold_lines(source: str, start: int, end: int) -> str:
    return " ".join(source[source.rfind("\n", 0, start) + 1 : source.find("\n", end)].split())


def list_mistakes(path: Path, source: str, root: Path) -> Iterator[Mistake]:
    code = NOT_CODE.sub(lambda match: re.sub(r"[^\n]", " ", match[0]), source)
    groups = LOOKALIKES if path.suffix == ".cpp" else _list_field_groups(root)
    kinds: dict[str, Callable[[str], Iterator[Edit]]] = {
        "drop a check": _drop_checks,
        "drop a re-read": _drop_rereads,
        "shift a bound": _shift_bounds,
        "narrow an integer": _narrow_integers,
        "swap two fields": lambda code: _swap_fields(code, groups),
    }
    for kind, find_edits in kinds.items():
        for start, end, text in find_edits(code):
            # The switch of a known bug is no mistake of this kind, and is off here.
            if "SR_BUG" in code[start:end] or re.search(r"SR_BUG\(\w+\) &&[^;{]*$", code[:start]):
                continue
            changed = source[:start] + text + source[end:]
            before, after = (
                _fold_lines(source, start, end),
                _fold_lines(changed, start, start + len(text)),
            )
            yield Mistake(path, kind, source.count("\n", 0, start) + 1, before, after, changed)
