"""A small neural network that tells real features from the same features plus Gaussian noise."""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.neural_network import MLPClassifier

from spectrawatch.arrays import Array

# Real examples an epoch, at least, and as many noisy ones.
EXAMPLES = 1000
HIDDEN, BATCH, LEARNING_RATE = 64, 200, 1e-2
ALONG_CLASS = 2
# Strong, so that the random first weights fade: they would score directions that no example has.
WEIGHT_DECAY = 1.0


@dataclass(frozen=True)
class NoiseHead:
    weights: Array
    biases: Array
    output: Array

    @classmethod
    def fit(cls, features: Array, noise: float, epochs: int, rng: np.random.Generator) -> "NoiseHead":
        """`features` are centred, with a mean variance of 1. Part of the noise lies along their own
        directions: against plain noise alone, the head would not learn that the class ends in those too.
        """
        n = len(features)
        real = features[rng.permutation(max(EXAMPLES // 2, n)) % n]
        along = rng.normal(0, ALONG_CLASS / np.sqrt(n), (len(real), n)) @ features
        step = noise * (rng.normal(size=real.shape) + along)
        # Each step is taken both ways, so that no direction is favoured by chance.
        examples = np.vstack([real, real, real + step, real - step])
        head = MLPClassifier(
            (HIDDEN,),
            alpha=WEIGHT_DECAY,
            batch_size=BATCH,
            learning_rate_init=LEARNING_RATE,
            max_iter=epochs,
            n_iter_no_change=epochs,
            random_state=int(rng.integers(2**32)),
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            head.fit(examples, np.repeat([0, 1], 2 * len(real)))
        return cls(head.coefs_[0], head.intercepts_[0], head.coefs_[1][:, 0])

    def score(self, features: Array) -> Array:
        """The logit of noise, but for a constant. Traceable."""
        logit: Array = np.maximum(features @ self.weights + self.biases, 0) @ self.output
        return logit
