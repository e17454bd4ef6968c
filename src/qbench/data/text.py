"""Turn free text into a few columns of numbers: TF-IDF of words and pairs of words, then SVD."""

from collections import Counter
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.preprocessing import normalize
from sklearn.utils.extmath import randomized_svd

from qbench.tables.values.spelling import ACCENTS, UNSPACED

EMOJI = "\u2600-\u27bf\U0001f300-\U0001faff"
WORD = rf"[{UNSPACED}{EMOJI}]|(?:[^\W{UNSPACED}]|[{ACCENTS}]){{1,30}}"
MAX_TERMS = 20_000
MAX_COMPONENTS, FEWEST_COMPONENTS, ROWS_PER_COMPONENT = 48, 2, 10
# All components together vary as much as so many standardised columns, and weigh as much in a
# distance.
TOTAL_VARIANCE = 4
# More texts than this hardly change the vocabulary or the components.
MAX_FITTED = 20_000


class TextEncoder:
    """It holds only arrays, so skops can save it. A text without a known word gives zeros."""

    def fit(self, texts: NDArray) -> Self:
        """Equal texts count once, so a stock phrase does not take the components."""
        distinct = pd.unique(texts[pd.notna(texts)])
        if len(distinct) > MAX_FITTED:
            distinct = np.random.default_rng(0).choice(distinct, MAX_FITTED, replace=False)
        terms_of = _counter().build_analyzer()
        found = Counter(term for text in distinct for term in set(terms_of(text)))
        # A term of one text says nothing about another, unless there are no other terms.
        shared = [term for term in found if found[term] > 1] or list(found)
        self._terms = np.array(sorted(shared, key=lambda t: (-found[t], t))[:MAX_TERMS], str)
        self._components = np.zeros((0, 0), np.float32)
        if not shared:
            return self
        counts = _counter(self._terms).transform(distinct)
        self._idf = TfidfTransformer().fit(counts).idf_
        tfidf = self._weighted(counts)
        wanted = np.clip(len(texts) // ROWS_PER_COMPONENT, FEWEST_COMPONENTS, MAX_COMPONENTS)
        _, sizes, axes = randomized_svd(tfidf, int(wanted), n_iter=4, random_state=0)
        axes = axes[sizes > 1e-6 * sizes[0]]
        variance = (tfidf @ axes.T).var(axis=0).sum()
        scale = np.sqrt(TOTAL_VARIANCE / variance) if variance > 1e-12 else 1
        self._components = (scale * axes).astype(np.float32)
        self._means = (tfidf @ self._components.T).mean(axis=0)
        return self

    @property
    def width(self) -> int:
        return len(self._components)

    def transform(self, texts: NDArray) -> NDArray:
        places, distinct = pd.factorize(texts)
        encoded = np.zeros((len(distinct) + 1, self.width))
        if self.width and len(distinct):
            tfidf = self._weighted(_counter(self._terms).transform(distinct))
            has_words = np.diff(tfidf.indptr)[:, None] > 0
            encoded[:-1] = (tfidf @ self._components.T - self._means) * has_words
        return encoded[places]

    def _weighted(self, counts: csr_array) -> csr_array:
        tfidf = csr_array(counts, dtype=np.float64)
        tfidf.data = (1 + np.log(tfidf.data)) * self._idf[tfidf.indices]
        return normalize(tfidf)


def _counter(terms: NDArray | None = None) -> CountVectorizer:
    vocabulary = None if terms is None else terms.tolist()
    return CountVectorizer(token_pattern=WORD, ngram_range=(1, 2), vocabulary=vocabulary)
