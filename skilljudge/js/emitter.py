"""Writes a tree in the syntax of the `regex` package."""

from functools import lru_cache
from itertools import zip_longest

import regex

from skilljudge.js import limits
from skilljudge.js.charset import ANYTHING, LETTERS, NOTHING, CharSet
from skilljudge.js.properties import property_members
from skilljudge.js.tree import (
    END,
    START,
    WORD_BOUNDARY,
    Backreference,
    Chars,
    Choice,
    Group,
    Look,
    Node,
    Repeat,
    Sequence,
    Tree,
    children,
    walk,
)

_FEW_EDGES = 8
_CAPITALS = CharSet.between("A", "Z")


def emit(tree: Tree) -> tuple[str, int]:
    """The pattern and the flags to compile with `regex`."""
    emitter = _Emitter(tree)
    limits.check_size(emitter.size(tree.root))
    return emitter.write(tree.root), emitter.flags


class _Emitter:
    def __init__(self, tree: Tree) -> None:
        nodes = list(walk(tree.root))
        self.properties = tree.properties
        self.referenced = {node.number for node in nodes if isinstance(node, Backreference)}
        # Sets already hold both cases, but a search for `(?i)word` is far faster than one for `[Ww][Oo]...`.
        # In ASCII mode that flag adds nothing to a set that has both cases of each of its ASCII letters.
        self.ascii = not tree.properties
        sets = {node.members for node in nodes if isinstance(node, Chars)}
        self.caseless = (
            self.ascii
            and not self.referenced
            and all(map(_has_both_cases, sets))
            and any(len(members) == 2 and members & LETTERS for members in sets)
        )
        self.flags = regex.V0 | regex.DOTALL | (regex.ASCII if self.ascii else 0)
        self.flags |= regex.IGNORECASE if self.caseless else 0

    def size(self, node: Node) -> int:
        """About how many elements `regex` makes of `node`."""
        if isinstance(node, Chars):
            return 1 + self._set(node.members).count("\\")
        copies = node.min + (node.min != node.max) if isinstance(node, Repeat) else 1
        return 1 + max(copies, 1) * sum(map(self.size, children(node)))

    def write(self, node: Node, backward: bool = False, following: Node | None = None) -> str:
        """`node` as text. `following` is what must match right after it, where that is known."""
        if node in (START, END):
            return r"\A" if node == START else r"\Z"
        if node == WORD_BOUNDARY and self.ascii:
            return r"\b"
        match node:
            case Chars(members):
                return self._set(members)
            case Sequence(items):
                pairs = zip_longest(items, () if backward else items[1:])
                return "".join(self.write(item, backward, after) for item, after in pairs)
            case Choice(options):
                return f"(?:{'|'.join(self.write(option, backward) for option in options)})"
            case Group(body, number):
                inside = self.write(body, backward)
                return f"(?P<g{number}>{inside})" if number in self.referenced else inside
            case Repeat(body):
                skip = self._skip(passed) if (passed := _skippable(node, following)) else ""
                return f"{skip}(?:{self.write(body, backward)}{skip}){_quantifier(node)}"
            case Look(body, behind, negative):
                return f"(?{'<' * behind}{'!' if negative else '='}{self.write(body, behind)})"
            case Backreference(number):
                return f"(?(g{number})(?P=g{number}))"

    def _skip(self, members: CharSet) -> str:
        """Ignoring case would add nothing to the set, and would slow the scan."""
        return f"(?-i:{_write_set(members, self.properties, False)}*+)"

    def _set(self, members: CharSet) -> str:
        return _write_set(members, self.properties, self.caseless)


def _skippable(loop: Repeat, following: Node | None) -> CharSet:
    """The characters at which a loop such as `(?:[^"]|\\.)*?x` can do nothing but take one and go on.

    Skipping runs of them in one step makes a scan of a JSON string several times faster.
    """
    if loop.min or loop.max is not None or not isinstance(loop.body, Choice):
        return NOTHING
    single, others = [], [following]
    for option in loop.body.options:
        if isinstance(option, Chars):
            single.append(option.members)
        else:
            others.append(option.items[0] if isinstance(option, Sequence) and option.items else None)
    starts = (other.members if isinstance(other, Chars) else ANYTHING for other in others)
    return CharSet.union(single) - CharSet.union(starts)


def _quantifier(repeat: Repeat) -> str:
    return f"{{{repeat.min},{'' if repeat.max is None else repeat.max}}}{'?' * repeat.lazy}"


@lru_cache(maxsize=1024)
def _has_both_cases(members: CharSet) -> bool:
    return all(letter.swapcase() in members for letter in members & LETTERS)


@lru_cache(maxsize=1024)
def _write_set(members: CharSet, properties: tuple[str, ...], caseless: bool) -> str:
    if members in (NOTHING, ANYTHING):
        return "." if members else r"[^\x00-\U0010ffff]"
    if caseless and len(members) == 2:
        members -= _CAPITALS
    if len(members) == 1:
        return _character(members.edges[0])
    return min(f"[{_ranges(members, properties)}]", f"[^{_ranges(~members, properties)}]", key=len)


def _ranges(members: CharSet, properties: tuple[str, ...]) -> str:
    """The inside of a class. `regex` tries ranges one by one, so properties stand in for what they cover."""
    written, rest = [], members
    for escape in properties:
        covered = property_members(escape)
        if _FEW_EDGES < len(covered.edges) <= 2 * len(rest.edges) and covered <= members:
            written.append(escape)
            rest -= covered
    for start, stop in rest.spans():
        written.append(_character(start) + (f"-{_character(stop - 1)}" if stop - start > 1 else ""))
    return "".join(written)


def _character(code: int) -> str:
    character = chr(code)
    if character.isascii() and character.isalnum():
        return character
    return f"\\x{code:02x}" if code < 0x100 else f"\\U{code:08x}"
