"""Finds the node that a label means, after spreadsheets and people have respelled it."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from functools import cached_property

from hierarchy.errors import TaxonomyError
from hierarchy.formats.cells import Number, tidy, to_text
from hierarchy.taxonomy import Taxonomy

_DIGITS = re.compile(r"[0-9]+(\.[0-9]+)?")
# As programs print a number: no zeros at its ends, except a whole number's ".0".
_PRINTED_NUMBER = re.compile(r"(-?(?:0|[1-9][0-9]*))(?:[.,]0+|(\.[0-9]*[1-9]))?")
# Two characters must precede the first mark, since the outline number 1.1 is not a spelling of 11.
_PUNCTUATED = re.compile(r"(?=.*[0-9])[0-9A-Za-z]{2,}([./-][0-9A-Za-z]+)+")
_SCIENTIFIC = re.compile(r"([0-9])[.,]([0-9]+)[eE]\+([0-9]{1,2})")
_MARKS = re.compile(r"[./-]")


class CodeMatcher:
    """Matches labels to node ids wherever the taxonomy leaves no doubt.

    An id matches itself. Failing that, a label may differ from one in spacing and accent encoding, in
    punctuation (`0111-3/01` for `0111301`), or by what storing it as a number does (`111301`, `111301.0`).
    Zeros are only ever restored: `01` does not match `1`.
    """

    def __init__(self, taxonomy: Taxonomy) -> None:
        self.taxonomy = taxonomy

    def match(self, label: object, zeros_lost: bool = False) -> str:
        """The one node that the label can mean. See `options` for `zeros_lost`."""
        options = self.options(label, zeros_lost)
        if len(options) == 1:
            return options[0]
        text = to_text(label)
        if not options and _SCIENTIFIC.fullmatch(text):
            raise TaxonomyError(f"label {str(text)!r} may have been rounded as a number; store codes as text")
        if not options:
            raise TaxonomyError(f"label {str(text)!r} is not in the taxonomy{self._close_ids(text)}")
        cause = ""
        if isinstance(text, Number):
            cause = ", because it is stored as a number, which drops zeros"
        elif zeros_lost:
            cause = ", because other codes in its column have lost their zeros"
        raise TaxonomyError(
            f"label {str(text)!r} could be {' or '.join(map(repr, options))}{cause}; "
            "write the codes as text, exactly as the taxonomy does"
        )

    def options(self, label: object, zeros_lost: bool = False) -> list[str]:
        """Every node that the label can mean.

        For a number, or with `zeros_lost`, an exact match is not enough: 11 may be `11` or `011`.
        """
        text = to_text(label)
        zeros_lost = zeros_lost or isinstance(text, Number)
        spelled = [str(text)] if text in self.taxonomy.index else self._by_tidy_id.get(tidy(text), [])
        if spelled and not zeros_lost:
            return spelled
        text = tidy(text)
        found = {*spelled, *self._stored_as_number(text)}
        if not spelled:
            found.update(self._repunctuated(text))
            if zeros_lost and "." in text:
                found.update(self._repunctuated(f"{text}0"))
        return sorted(found)

    def shows_lost_zeros(self, labels: Iterable[str]) -> bool:
        """Whether some text among the labels is a node's id only as a number would print it."""
        texts = {tidy(label) for label in labels if not isinstance(label, Number)}
        strangers = (text for text in texts if text not in self.taxonomy.index)
        return any(self._stored_as_number(text) and not self._repunctuated(text) for text in strangers)

    def _stored_as_number(self, text: str) -> list[str]:
        scientific = _SCIENTIFIC.fullmatch(text)
        # With fewer digits than its exponent, it has been rounded.
        if scientific and len(scientific[2]) >= (shift := int(scientific[3])):
            text = f"{scientific[1]}{scientific[2][:shift]}.{scientific[2][shift:]}0"
        printed = _PRINTED_NUMBER.fullmatch(text)
        return self._by_number.get(printed[1] + (printed[2] or ""), []) if printed else []

    def _repunctuated(self, text: str) -> list[str]:
        if not _PUNCTUATED.fullmatch(text):
            return self._by_bare_code.get(text, [])
        parts = re.split("[/-]", text)
        if len(parts) > 1 and all(part in self.taxonomy.index for part in parts):
            # 11/111 is more likely a path, or two labels, than 11111.
            return []
        bare = _MARKS.sub("", text)
        # Where both have marks, they must stand in the same places: 10.11 is not 101.1.
        same_parts = [n for n in self._by_bare_code.get(bare, []) if _MARKS.split(n) == _MARKS.split(text)]
        return [bare, *same_parts] if bare in self.taxonomy.index else same_parts

    def _close_ids(self, text: str) -> str:
        key = tidy(text).casefold()
        taxonomy = self.taxonomy
        pairs = zip(taxonomy.nodes, taxonomy.names, strict=True)
        close = [node for node, name in pairs if key in (node.casefold(), name.casefold() or None)][:3]
        close = close or get_close_matches(text[:200], taxonomy.nodes)
        return f"; close ids: {', '.join(map(repr, close))}" if close else ""

    @cached_property
    def _by_tidy_id(self) -> dict[str, list[str]]:
        return self._grouped(lambda node: [tidy(node)])

    @cached_property
    def _by_bare_code(self) -> dict[str, list[str]]:
        return self._grouped(lambda node: [_MARKS.sub("", node)] if _PUNCTUATED.fullmatch(node) else [])

    @cached_property
    def _by_number(self) -> dict[str, list[str]]:
        return self._grouped(_numbers)

    def _grouped(self, keys: Callable[[str], Iterable[str]]) -> dict[str, list[str]]:
        groups = defaultdict(list)
        for node in self.taxonomy.nodes:
            for key in keys(node):
                groups[key].append(node)
        return dict(groups)


def _numbers(node: str) -> set[str]:
    """What the id becomes, with or without its punctuation, when it is stored as a number."""
    spellings = {node, _MARKS.sub("", node)} if _PUNCTUATED.fullmatch(node) else {node}
    numbers = {node} if _PRINTED_NUMBER.fullmatch(node) else set()
    for spelling in filter(_DIGITS.fullmatch, spellings):
        whole, _, fraction = spelling.partition(".")
        numbers.add(f"{whole.lstrip('0') or '0'}.{fraction.rstrip('0')}".rstrip("."))
    return numbers
