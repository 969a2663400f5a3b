"""The demo's data: the official inclusion terms of ICD-10-CM, to be coded to their category."""

import re
import warnings
from collections.abc import Iterator
from types import ModuleType
from typing import Any

from hierarchy import SettingError, Taxonomy
from hierarchy.folds import assign_folds, document_groups

Row = dict[str, Any]

# Model-written, and not among the official terms.
SUGGESTED_PHRASES = (
    "acute bacterial infection of the middle ear",
    "fracture of the neck of the left femur",
    "type 2 diabetes with kidney damage",
    "migraine with visual aura",
    "malignant tumor of the sigmoid colon",
    "swelling and pain after surgery",
)
TEST_ONE_IN = 5

_CODE = r"[A-Z]\d[\dA-Z](?:\.[\dA-Z]*)?-?"
# The words that lead up to a code tell a quotation from a name such as "Vitamin B12".
_QUOTATION = re.compile(
    r",? (?:and )?(?:not )?(?:(?:classifiable|classified|included|listed|as) (?:elsewhere )?)?"
    rf"(?:in|to|under|with) (?:more than one of the )?(?:categories )?{_CODE}"
    rf"(?:(?:[,;]? (?:and |or |except )?)?{_CODE})*"
)
# What is left of a term that said nothing but which codes it stands for.
_EMPTY_REMAINDER = re.compile(r"^(?:any )?conditions?\b|\bconditions$|^\S*$", re.IGNORECASE)
_INSTRUCTION = re.compile(
    r"^These codes|^Screening is |\b(?:category|code) is |should be |code to |two codes"
)
_CODE_RANGE = re.compile(r"\([\dA-Z]{3}(?:-[\dA-Z]{3})?\)$")


def clinical_phrases() -> tuple[Taxonomy, list[Row]]:
    """The taxonomy (chapter, block, category) and rows with `id`, `text` and `labels`.

    A term that stands under several categories is one row with all of them.
    """
    icd = _import_classification()
    edges, names, terms = [], {}, []
    for chapter, block, category in _paths(icd):
        # A block of one category has that category's code.
        chapter_id, block_id = f"chapter-{int(chapter):02}", block if "-" in block else f"{block}-{block}"
        edges += [(chapter_id, block_id), (block_id, category)]
        for node, code in ((chapter_id, chapter), (block_id, block)):
            names[node] = _CODE_RANGE.sub("", icd.get_description(code, prioritize_blocks=True)).strip()
        names[category] = icd.get_description(category).strip()
        for code in (category, *icd.get_descendants(category)):
            terms += [(text, category) for text in map(_phrase, icd.get_inclusion_term(code)) if text]

    rows: dict[int, Row] = {}
    for group, (text, category) in zip(document_groups([text for text, _ in terms]), terms, strict=True):
        row = rows.setdefault(group, {"id": f"term-{group + 1}", "text": text, "labels": []})
        if category not in row["labels"]:
            row["labels"].append(category)
    return Taxonomy.from_edges(edges, names), list(rows.values())


def taxonomy_rows(taxonomy: Taxonomy) -> list[Row]:
    """The rows of a taxonomy file."""
    return [
        {"node": node, "parent": parent, "name": name}
        for node, parents, name in zip(taxonomy.nodes, taxonomy.parents, taxonomy.names, strict=True)
        for parent in [taxonomy.nodes[column] for column in parents] or [""]
    ]


def split_rows(rows: list[Row], taxonomy: Taxonomy, seed: int = 0) -> tuple[list[Row], list[Row]]:
    """Training rows and a stratified fifth for testing, with duplicate texts on one side."""
    labels = taxonomy.close(taxonomy.encode(row["labels"] for row in rows))
    folds = assign_folds(
        labels, TEST_ONE_IN, groups=document_groups([row["text"] for row in rows]), seed=seed
    )
    return (
        [row for row, fold in zip(rows, folds, strict=True) if fold != 0],
        [row for row, fold in zip(rows, folds, strict=True) if fold == 0],
    )


def _import_classification() -> ModuleType:
    try:
        with warnings.catch_warnings():
            # It reads its files through a function that Python 3.11 and 3.12 deprecate.
            warnings.simplefilter("ignore", DeprecationWarning)
            import simple_icd_10_cm
    except ImportError:
        raise SettingError(
            "the demo needs the extra 'demo': run pip install '.[demo]' in hardstack's folder, "
            "or pip install simple-icd-10-cm"
        ) from None
    return simple_icd_10_cm


def _paths(icd: ModuleType) -> Iterator[tuple[str, str, str]]:
    """Chapter, block and category codes. Childless blocks, which only head other blocks, have no path."""
    for chapter in filter(icd.is_chapter, icd.get_all_codes()):
        for block in icd.get_children(chapter):
            for category in icd.get_children(block, prioritize_blocks=True):
                yield chapter, block, category


def _phrase(term: str) -> str:
    """The term without the codes that it quotes, or "" if no clinical wording is left."""
    text, quotations = _QUOTATION.subn("", " ".join(term.split()))
    if _INSTRUCTION.search(text) or (quotations and _EMPTY_REMAINDER.search(text)):
        return ""
    return text.removesuffix(" due to:")
