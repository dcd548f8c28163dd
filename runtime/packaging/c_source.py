"""Just enough of C's grammar to find, and rename, what a file declares at its top level."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

TOKEN = re.compile(
    r"""(?P<blank> [ \t\r\f]+ | \\\n | //[^\n]* | /\*.*?\*/ )
      | (?P<name> [A-Za-z_]\w* )
      | "(?:\\.|[^"\\\n])*" | '(?:\\.|[^'\\\n])*' | \.?\d(?:[eEpP][-+]|[\w.])* | -> | \.\.\. | .""",
    re.VERBOSE | re.DOTALL,
)
OPENERS, CLOSERS = ("(", "[", "{"), (")", "]", "}")
TAG_WORDS = ("struct", "union", "enum")


@dataclass
class Token:
    text: str
    is_name: bool = False
    is_blank: bool = False
    in_directive: bool = False


@dataclass
class Declaration:
    """One declaration or function definition at the top level."""

    head: list[Token] = field(default_factory=list)  # all of it but a function's body

    def has(self, word: str) -> bool:
        return any(token.text == word for token, depth in nested(self.head) if depth == 0)

    def declarators(self) -> Iterator[str]:
        """The functions, variables or typedefs that it names."""
        words = [token.text for token in self.head] + [";", ";"]
        in_initializer = False
        for at, (token, depth) in enumerate(nested(self.head)):
            if depth == 0 and token.text in ("=", ","):
                in_initializer = token.text == "="
            if in_initializer or not token.is_name or words[at - 1] in TAG_WORDS:
                continue
            is_pointer = depth == 1 and words[at - 2 : at] == ["(", "*"]
            if is_pointer or (depth == 0 and is_declared_name(*words[at : at + 3])):
                yield token.text

    def tags_and_enumerators(self) -> Iterator[str]:
        words = [token.text for token in self.head] + [";"]
        enum_depth = None
        for at, (token, depth) in enumerate(nested(self.head)):
            if token.text == "{" and "enum" in words[max(at - 2, 0) : at]:
                enum_depth = depth + 1
            elif enum_depth is not None and depth < enum_depth:
                enum_depth = None
            is_tag = words[at - 1] in TAG_WORDS and words[at + 1] == "{"
            is_enumerator = depth == enum_depth and words[at - 1] in ("{", ",")
            if token.is_name and (is_tag or is_enumerator) and words[at + 1] != "(":
                yield token.text


def is_declared_name(word: str, following: str, after_that: str) -> bool:
    if following != "(":
        return following in ("[", "=", ",", ";")
    # Not a macro, an attribute, or the result type of a pointer to a function.
    return not word.isupper() and not word.startswith("_") and after_that != "*"


def tokenize(text: str) -> list[Token]:
    tokens = []
    at_line_start, in_directive = True, False
    for match in TOKEN.finditer(text):
        word = match.group()
        is_blank = match.lastgroup == "blank" or word == "\n"
        in_directive = word != "\n" and (in_directive or (at_line_start and word == "#"))
        at_line_start = word == "\n" or (at_line_start and is_blank)
        tokens.append(Token(word, match.lastgroup == "name", is_blank, in_directive))
    return tokens


def nested(tokens: list[Token]) -> Iterator[tuple[Token, int]]:
    """Each token, with the number of brackets around it."""
    depth = 0
    for token in tokens:
        depth -= token.text in CLOSERS
        yield token, depth
        depth += token.text in OPENERS


def code_of(tokens: list[Token]) -> list[Token]:
    return [token for token in tokens if not token.is_blank and not token.in_directive]


def declarations(tokens: list[Token]) -> Iterator[Declaration]:
    current, in_body = Declaration(), False
    for token, depth in nested(code_of(tokens)):
        if depth == 0 and token.text == "{" and current.head[-1].text == ")":
            in_body = not current.has("=")
        if depth == 0 and token.text == ("}" if in_body else ";"):
            yield current
            current, in_body = Declaration(), False
        elif not in_body:
            current.head.append(token)


def member_names(tokens: list[Token]) -> Iterator[Token]:
    """The tokens that name a member of a struct, which no name at the top level can clash with."""
    visible = [token for token in tokens if not token.is_blank]
    words = [token.text for token in visible] + [";"]
    enclosing: list[str] = []
    for at, token in enumerate(visible):
        if token.text in OPENERS:
            is_record = token.text == "{" and {"struct", "union"} & set(words[at - 2 : at])
            enclosing.append("record" if is_record else words[at - 1])
        elif token.text in CLOSERS and enclosing:
            enclosing.pop()
        elif token.is_name and (
            words[at - 1] in (".", "->")
            or (enclosing[-1:] == ["offsetof"] and words[at - 1] == ",")
            or (enclosing[-1:] == ["record"] and words[at + 1] in (";", ",", "[", ":"))
            or (enclosing[-2:-1] == ["record"] and words[at - 2 : at] == ["(", "*"])
        ):
            yield token


def rename(tokens: list[Token], new_names: dict[str, str]) -> None:
    members = {id(token) for token in member_names(tokens)}
    for token in tokens:
        if token.text in new_names and id(token) not in members:
            token.text = new_names[token.text]
