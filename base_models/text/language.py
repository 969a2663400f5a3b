"""Words, stems and stop words."""

import re
import unicodedata
from functools import cache

import Stemmer
import stop_words

from hierarchy import SettingError

# Function words alone. The published lists for these two hold topics such as "interest" and "trabalho".
FUNCTION_WORDS = {
    "en": """a about am an and any are as at be because been being both but by could did do does doing each
        for from had has have having he her here hers him his how i if in into is it its itself just me my
        of on or our ours s she should so some such t than that the their them then there these they this
        those to too very was we were what when where which while who whom why will with would you your""",
    "pt": """a ao aos aquela aquele aquilo as até com como da das de dela dele deles do dos e ela elas ele
        eles em entre era essa essas esse esses esta estas este estes eu foi foram há isso isto já lhe mas me
        meu minha na nas no nos nossa nosso num numa o os ou para pela pelas pelo pelos por qual quando que
        quem se seja ser seu seus sua suas também tem um uma você""",
}

# On Latin and Greek letters alone: in other scripts a mark makes another letter.
_ACCENTS = re.compile("(?<=[A-Za-z\u0391-\u03c9])[\u0300-\u036f]+")
# The Portuguese stemmer knows these endings only with their accents.
_PORTUGUESE_ENDINGS = {
    "acao": "ação", "acoes": "ações", "ucao": "ução", "ucoes": "uções", "avel": "ável", "ivel": "ível",
    "encia": "ência", "encias": "ências", "ancia": "ância",
}  # fmt: skip
_PORTUGUESE_ENDING = re.compile(f"({'|'.join(_PORTUGUESE_ENDINGS)})$")
_UNSPACED_SCRIPTS = ("CJK", "HIRAGANA", "KATAKANA", "THAI")


class _Spacing(dict[int, str]):
    """A translation table that blanks punctuation, and parts the letters of scripts that have no spaces."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        if unicodedata.name(character, "").startswith(_UNSPACED_SCRIPTS):
            self[code] = f" {character} "
        else:
            self[code] = character if unicodedata.category(character)[0] in "LMN" else " "
        return self[code]


_SPACING = _Spacing()


def split_words(text: str) -> list[str]:
    """Lower-case words without accents, since people often type them without."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text)))
    return text.casefold().translate(_SPACING).split()


def stem_words(words: list[str], language: str | None) -> list[str]:
    if language == "pt":
        words = [_PORTUGUESE_ENDING.sub(lambda match: _PORTUGUESE_ENDINGS[match[0]], word) for word in words]
    # A stemmer holds state, so threads cannot share one; making one takes a microsecond.
    return Stemmer.Stemmer(language, 0).stemWords(words) if _has_stemmer(language) else words


@cache
def stop_word_list(language: str | None) -> list[str]:
    if language in FUNCTION_WORDS:
        return split_words(FUNCTION_WORDS[language])
    if language in stop_words.LANGUAGE_MAPPING:
        return split_words(" ".join(word for word in stop_words.get_stop_words(language) if word.isalpha()))
    return []


def check_language(language: object) -> None:
    is_code = isinstance(language, str) and len(language) == 2 and language.isascii()
    if language is not None and not (
        is_code and (language in stop_words.LANGUAGE_MAPPING or _has_stemmer(language))
    ):
        raise SettingError(
            f"language {language!r} is not known: give a two-letter code such as 'en' or 'pt', "
            "or none for no stemming and no stop words"
        )


@cache
def _has_stemmer(language: str | None) -> bool:
    try:
        return language is not None and bool(Stemmer.Stemmer(language))
    except KeyError:
        return False
