"""A small neural network that tells real features from the same features plus Gaussian noise."""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from spectrawatch.arrays import Array

# Real examples an epoch, and as many noisy ones, however many rows there are.
EXAMPLES = 1000
HIDDEN, BATCH, LEARNING_RATE = 64, 200, 1e-2
ALONG_CLASS = 3


@dataclass(frozen=True)
class NoiseHead:
    weights: Array
    biases: Array
    output: Array

    @classmethod
    def fit(cls, features: Array, noise: float, epochs: int, rng: np.random.Generator) -> "NoiseHead":
        """`features` are standardised. Part of the noise lies along the class's own directions:
        against plain noise alone, the head would not learn that the class ends in those too.
        """
        real = features[rng.permutation(max(EXAMPLES, len(features))) % len(features)]
        along = (
            rng.normal(size=(len(real), len(features))) @ features * (ALONG_CLASS / np.sqrt(len(features)))
        )
        noisy = real + noise * (rng.normal(size=real.shape) + along)
        head = MLPClassifier(
            (HIDDEN,),
            batch_size=BATCH,
            learning_rate_init=LEARNING_RATE,
            max_iter=epochs,
            n_iter_no_change=epochs,
            random_state=int(rng.integers(2**32)),
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            head.fit(np.vstack([real, noisy]), np.repeat([0, 1], len(real)))
        return cls(head.coefs_[0], head.intercepts_[0], head.coefs_[1][:, 0])

    def score(self, features: Array) -> Array:
        """The logit of noise, but for a constant. Traceable."""
        logit: Array = np.maximum(features @ self.weights + self.biases, 0) @ self.output
        return logit
