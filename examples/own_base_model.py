"""Add base models of your own: a member that reads the texts, and a scikit-learn pipeline."""

from dataclasses import dataclass

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from tickets import TAXONOMY, tickets

from base_models import Examples, Member
from ensemble import RoutedStackingClassifier


@dataclass(frozen=True)
class KeywordScorer:
    keywords: list[set[str]]

    def scores(self, texts: np.ndarray) -> np.ndarray:
        """From 0 to 1, of shape (documents, nodes): the share of a text's words that are the node's."""
        words = [set(text.split()) for text in texts]
        shares = [[len(own & node) / max(len(own), 1) for node in self.keywords] for own in words]
        return np.array(shares, np.float32)


class Keywords(Member):
    """A node's keywords are those that at least `purity` of the time come with it."""

    view = "text"

    def __init__(self, purity: float = 0.5) -> None:
        self.purity = purity

    def learn(self, examples: Examples) -> KeywordScorer:
        counter = CountVectorizer(binary=True)
        present = counter.fit_transform(examples.X)
        under = examples.task.taxonomy.close(examples.labels)
        shares = (under.T @ present).toarray() / np.asarray(present.sum(axis=0))
        words = counter.get_feature_names_out()
        return KeywordScorer([set(words[own >= self.purity]) for own in shares])


texts, labels = tickets(400)
model = RoutedStackingClassifier(
    TAXONOMY,
    base_models=[("keywords", Keywords()), ("bayes", make_pipeline(CountVectorizer(), MultinomialNB()))],
)
model.fit(texts[:300], labels[:300])
print(f"Accuracy: {np.mean(model.predict(texts[300:]) == labels[300:]):.2f}")
