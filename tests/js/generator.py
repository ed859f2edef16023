"""Random patterns, each with flags and with texts that have a fair chance to match it."""

import random

# ruff: noqa: SIM905
# fmt: off
ODD_CHARACTERS = [
    *"\n\r\t\v\0\b\x1c\x85\xa0\u2028\u2029\ufeff\u180e _-019２٣/\\{}[]^$.&",
    *"kKsSiI\u212a\u017fİıßẞéÉσςΣµμÅå\u212bǅǆǄᾈᾀ\u03f4θ中文",
    "😀", "😁", "𐐀", "𐐨", "\ud83d", "\ude00",
]
ESCAPES = r"""
    \d \D \w \W \s \S \n \r \t \v \f \0 \cJ \cj \c1 \c \x41 \x4 \u0061 \u00e9 \u212a \u017F \u{61} \u{1F600}
    \ud83d \ude00 \ud83d\ude00 \u{d83d} \u12 \141 \08 \377 \400 \8 \- \/ \. \\ \] \^ \a \A \Z \e \k \p \_ \&
""".split()
PROPERTIES = """
    L Lu Ll Lt Letter Nd N P S Z Cs Cc Any ASCII Alphabetic Lowercase Uppercase White_Space Emoji
    Extended_Pictographic Script=Han sc=Greek scx=Latn gc=Lu General_Category=Mark Han letter
""".split()
QUANTIFIERS = "* * + + ? ? {2} {0} {1} {0,1} {0,2} {1,2} {1,3} {2,} {2,4}".split()
MODIFIERS = "(?i: (?i: (?-i: (?-i: (?m: (?s: (?-s: (?i-m: (?ms-i: (?ims: (?i-:".split()
JUNK = [
    *r"()[]{}|\^$.*+?-,&<>=!:#kpucqx0123ab",
    *r"(? (?: (?= (?<= (?<! (?<n> (?<é> (?<\u0061> (?<1> (?P<n> (?> (?# (?i) \k<n> \k< [^ -- && \q{".split(),
    *r"{1} {1,} {,1} {2,1} \p{L} \p{ \u{ \u{110000} \1 \2 \b \B \d \c a-z z-a".split(),
]
REALISTIC = [
    r'"file_path"\s*:\s*"[^"]*\.md"', r'"(?:[^"\\]|\\.)*?bear case', r'"(?:[^"\\]|\\.)*"',
    r"\b(\w+)\s+\1\b", r"^#{1,3}\s+.+$", r"not (?:independently )?verified", r"[\w.+-]+@[\w-]+\.\w{2,}",
    r"\$\d+(?:\.\d{2})?", r"""(['\"]).*?\1""", r"<(\w+)>(?:.|\n)*?</\1>",
    r"^(?=[\s\S]*bear)(?![\s\S]*bull)", r"(?:.*\n?)*", r"(.*?)?case", r"(?<!\w)\d{4}-\d\d-\d\d",
    r"(.)\1{2,}", r"(?:\s*\w*)+", r"^\s*[-*]\s", r"[\u4e00-\u9fff]+", r"\s*", r"[^]*?",
]
PHRASES = [
    '"file_path": "a/b.md"', '"a \\" Bear Case"', "bear case", "the The", "## Title", "not verified",
    "a@b.co", "$12.50", "'x'", "<b>x\n</b>", "2026-01-02", "aaa", "- ", "中文", "😀", " ", " ", "\n", "\r\n",
    '"', "\\",
]
# fmt: on


class Generator:
    """Makes cases of one kind at a time: `(source, flags, texts)`. Syntax outside `features` is left out."""

    def __init__(self, seed, features):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.features = features

    def broad(self):
        """Every construct, over a few awkward characters."""
        self._start(["a", "A", "b", *self.random.sample(ODD_CHARACTERS, 4)], plain=False)
        return self._finish(self._disjunction(3), longest=8)

    def structure(self):
        """Loops, groups and lookaround over so few letters that backtracking matters."""
        self._start(["a", "a", "b"], plain=True)
        return self._finish(self._disjunction(self.pick([1, 2, 2, 3])), longest=8)

    def references(self):
        """Backreferences in a pattern that repeats no group."""
        self._start(["a", "a", "b", self.pick("aA")], plain=True)
        self.referring, self.repeats_groups = True, False
        source = f"{self._term(0)}({self._disjunction(1)}){self._alternative(2)}{self._term(2)}§{self._term(1)}"
        self.groups += 1
        return self._finish(source, longest=10)

    def idiom(self):
        """A loop over a choice, before a character: the shape that scans a JSON string."""
        self._start(["a", "a", "b", "c", "A"], plain=True)
        self.referring = False
        options = ["a", "[^b]", "[ac]", ".", "b.", "ab", "bc?", "c+", ""]
        loop = f"(?:{'|'.join(self.random.sample(options, self.pick([2, 2, 3])))})*{self.pick(['', '?'])}"
        source = self._term(1) + loop + self.pick(["a", "b", "c", "[^a]"]) + self._term(1)
        return self._finish(self.pick(["{}", "{}", "(?<={})", "(?!{}).", "(?:{})+$"]).format(source), longest=10)

    def modifiers(self):
        """A row of single characters and anchors, some of them in a group with modifiers."""
        self._start(["a", "A", "\n", self.pick(ODD_CHARACTERS)], plain=False)
        if "modifiers with u or v" not in self.features:
            self.flags = self.flags.removeprefix(self.mode)
        atoms = ["a", "A", ".", "^", "$", "[^a]", "[A-Z]", self._literal()]
        row = self.random.choices(atoms, k=self.pick([1, 2, 3]))
        source = "".join(f"{self.pick(MODIFIERS)}{atom})" if self._chance(0.6) else atom for atom in row)
        return self._finish(source, longest=6)

    def classes(self):
        """One class, against single characters."""
        self._start(["a", "A", "b", *self.random.sample(ODD_CHARACTERS, 6)], plain=False)
        return self._finish(self._class(2), longest=3)

    def junk(self):
        """Pieces of syntax in any order."""
        self._start([*"ab\\{}[]-,kpuc12<>\1"], plain=False)
        source = "".join(self.random.choices(JUNK, k=self.random.randint(1, 6)))
        if "duplicate names" not in self.features and source.count("(?<") > 1:
            return self.junk()
        return self._finish(self.pick([source, source, f"[{source}]", f"({source})"]), longest=8)

    def realistic(self):
        """What graders are made of."""
        self._start(PHRASES, plain=False)
        parts = self.random.sample(REALISTIC, self.pick([1, 1, 2]))
        if r"(?:\s*\w*)+" in parts or r"(?:.*\n?)*" in parts:
            parts.sort(key=lambda part: part.startswith("(?:"))  # Node would take ages to fail after them
            parts = parts[-1:] if parts[0].startswith("(?:") else parts
        return self._finish(self.pick(["", "|", r"[\s\S]*"]).join(parts), longest=8)

    def _chance(self, probability):
        return self.random.random() < probability

    def _start(self, alphabet, plain):
        self.alphabet, self.plain = alphabet, plain
        self.groups, self.names = 0, []
        self.referring, self.repeats_groups = self._chance(0.4), True
        self.mode = "" if plain else self.pick(["", "", "u", "v"])
        odds = {"d": 0.05, "g": 0.1, "i": 0.1 if plain else 0.45, "m": 0.3, "s": 0.2, "y": 0.08}
        if self.mode == "v" and "folded set operands" not in self.features:
            del odds["i"]
        self.flags = self.mode + "".join(flag for flag, odd in odds.items() if self._chance(odd))

    def _finish(self, source, longest):
        # References are filled in last, so that they may point forward.
        targets = [f"\\{number + 1}" for number in range(self.groups)] + [f"\\k<{name}>" for name in self.names]
        while "§" in source:
            source = source.replace("§", self.pick(targets or ["a"]), 1)
        texts = ["".join(self.random.choices(self.alphabet, k=self.random.randint(0, longest))) for _ in range(6)]
        return source, self.flags, [*texts, texts[0] + texts[0].swapcase()[: longest - len(texts[0])]]

    def _disjunction(self, depth):
        return "|".join(self._alternative(depth) for _ in range(self.pick([1, 1, 1, 2, 2, 3])))

    def _alternative(self, depth):
        return "".join(self._term(depth) for _ in range(self.pick([0, 1, 1, 1, 2, 2, 2, 3])))

    def _term(self, depth):
        if self._chance(0.08):
            return self.pick(["^", "$", r"\b", r"\B"])
        if depth and self._chance(0.1):
            return f"{self.pick(['(?=', '(?!', '(?<=', '(?<!'])}{self._disjunction(depth - 1)})"
        quantifier = self.pick(QUANTIFIERS) + self.pick(["", "", "?"]) if self._chance(0.4) else ""
        atom = self._atom(depth)
        return atom + quantifier if self.repeats_groups or not atom.startswith("(") else atom

    def _atom(self, depth):
        if depth and self._chance(0.35):
            return f"{self._opening()}{self._disjunction(depth - 1)})"
        if self.referring and self._chance(0.25):
            return "§"
        if self.plain:
            return self.pick(["a", "a", "b", "b", ".", "[^a]", "[ab]"])
        return self.pick([self._literal] * 4 + [self._escape, lambda: self._class(1), lambda: "."])()

    def _opening(self):
        if "nested modifiers" in self.features and not self.plain and self._chance(0.2):
            return self.pick(MODIFIERS)
        if self._chance(0.35):
            return "(?:"
        self.groups += 1
        if self._chance(0.75):
            return "("
        self.names.append(self.pick("xyz") if "duplicate names" in self.features else f"n{self.groups}")
        return f"(?<{self.names[-1]}>"

    def _literal(self):
        character = self.pick(self.alphabet)
        return f"\\{character}" if character in "\\{}[]^$./" else character

    def _escape(self):
        if self._chance(0.35 if self.mode else 0.03):
            name = self.pick(PROPERTIES)
            if name != "ASCII" or "i" not in self.flags or "folded ASCII property" in self.features:
                return f"\\{self.pick('ppP')}{{{name}}}"
        return self.pick(ESCAPES[:6] if self._chance(0.5) else ESCAPES)

    def _class(self, depth):
        if self.mode == "v" and self._chance(0.4):
            inside = self.pick(["--", "&&"]).join(self._operand(depth) for _ in range(self.pick([2, 2, 3])))
        else:
            parts = [self._range if self._chance(0.25) else lambda: self._operand(depth) for _ in range(3)]
            inside = "".join(part() for part in parts[: self.pick([0, 1, 1, 2, 2, 3, 3])])
        may_negate = inside or self.mode != "v" or "[^] with v" in self.features
        return f"[{self.pick(['', '', '^']) if may_negate else ''}{inside}]"

    def _range(self):
        own = "-".join(sorted([self._literal(), self._literal()], key=lambda end: end[-1]))
        return self.pick([own, own, own, "a-z", "A-Z", "0-9", "Z-a", r"\x00-\x7f", r"\u0100-\uffff", r"\w-a"])

    def _operand(self, depth):
        if self.mode == "v" and depth and self._chance(0.3):
            return self._class(depth - 1)
        if self.mode == "v" and self._chance(0.15):
            lengths = [0, 2, 2, 3] + [1] * ("i" not in self.flags or "folded short strings" in self.features)
            strings = ("".join(self._literal() for _ in range(self.pick(lengths))) for _ in range(2))
            return f"\\q{{{'|'.join(strings)}}}"
        return self._escape() if self._chance(0.35) else self._literal()
