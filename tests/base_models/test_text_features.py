import unicodedata

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from base_models import TextFeatures
from base_models.text.language import check_language, split_words
from hierarchy import SettingError

TEXTS = ["Fabricação de móveis", "Comércio de calçados e de móveis", "Cultivo de café", "Comércio de café"]


def dense(features, texts, view):
    return features.transform(texts)[view].toarray()


@pytest.mark.parametrize("view", ["words", "grams"])
@pytest.mark.parametrize(
    "variant",
    [
        "FABRICAÇÃO DE MÓVEIS",
        "fabricacao de moveis",
        unicodedata.normalize("NFD", TEXTS[0]),
        "  Fabricação,\tde\N{NO-BREAK SPACE}móveis!",
    ],
)
def test_case_accents_and_spacing_change_nothing(variant, view):
    features, views = TextFeatures.learn(TEXTS, "pt")
    assert views[view][[0]].nnz
    np.testing.assert_array_equal(dense(features, [variant], view), views[view][[0]].toarray())


@pytest.mark.parametrize(
    ("language", "text", "inflected"),
    [
        ("en", "running dogs", "the run of a dog"),
        ("pt", "calçados infantil", "o calçado para infantil"),
        ("de", "Katzen", "die Katze"),
        ("ru", "книги", "и книга"),
    ],
)
def test_a_language_brings_its_stems_and_stop_words(language, text, inflected):
    for given, is_alike in [(language, True), (None, False)]:
        words = TextFeatures.learn([text, inflected, "zzz"], given)[1]["words"].toarray()
        assert np.array_equal(words[0] > 0, words[1] > 0) == is_alike


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("家具制造", ["家", "具", "制", "造"]),
        ("ガス 3D印刷", ["ガ", "ス", "3d", "印", "刷"]),
        ("가구 제조", ["가구", "제조"]),
        ("हिन्दी भाषा", ["हिन्दी", "भाषा"]),
        ("Straße \N{LATIN SMALL LIGATURE FI}n", ["strasse", "fin"]),
    ],
)
def test_words_in_other_scripts(text, words):
    assert split_words(text) == split_words(unicodedata.normalize("NFD", text)) == words


def test_the_order_of_unspaced_characters_counts_in_pairs():
    grams = TextFeatures.learn(["上海", "海上"], None)[1]["grams"].toarray()
    assert 0.5 < grams[0] @ grams[1] < 0.95


def test_inverse_document_frequencies_equal_scikit_learns():
    features, views = TextFeatures.learn(TEXTS, None)
    theirs = TfidfVectorizer(analyzer=split_words).fit(TEXTS)
    assert sorted(features.stems.terms) == theirs.get_feature_names_out().tolist()
    np.testing.assert_allclose(features.stems.idf[np.argsort(features.stems.terms)], theirs.idf_, rtol=1e-6)
    for view in views.values():
        np.testing.assert_allclose(np.linalg.norm(view.toarray(), axis=1), 1, rtol=1e-5)


@pytest.mark.parametrize("view", ["words", "grams"])
def test_a_text_reads_the_same_alone_as_in_a_batch(view):
    features, _ = TextFeatures.learn(TEXTS, "pt")
    texts = ["café torrado moído", "", "zinco e móveis de aço", "?!", "aço aço café"]
    alone = np.vstack([dense(features, [text], view) for text in texts])
    np.testing.assert_allclose(dense(features, texts, view), alone, rtol=1e-6)
    assert alone.any(axis=1).tolist() == [True, False, True, False, True]


@pytest.mark.parametrize("language", ["english", "xx", 3])
def test_an_unknown_language_is_refused(language):
    with pytest.raises(SettingError, match="two-letter code"):
        check_language(language)
