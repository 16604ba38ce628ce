"""A small neural network that tells real features from the same features plus Gaussian noise."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from spectrawatch.base.arrays import Array
from spectrawatch_trainer.learners.pca import Pca, fit_pca

MOST_COMPONENTS, HIDDEN, LEAK = 10, 16, 0.1
# Pairs of a real and a noisy example: in an epoch at least, and in a batch.
PAIRS, BATCH = 500, 100
# How much stronger the noise is along the class's own directions.
ALONG_CLASS = 4
LEARNING_RATE, WEIGHT_DECAY = 0.02, 0.01


@dataclass(frozen=True)
class NoiseHead:
    """One hidden layer on the sizes of the principal scores and residuals of the features.

    No weight is negative, so a larger deviation never looks better. A free network, such as scikit-learn's,
    learns the few directions that suffice against its noise, and is blind to a new band in any other.
    """

    pca: Pca
    weights: Array
    biases: Array
    output: Array
    offset: Array

    @classmethod
    def fit(cls, features: Array, noise: float, epochs: int, rng: np.random.Generator) -> "NoiseHead":
        """`features` are centred, with a mean variance of 1. Part of the noise lies along their own
        directions: against plain noise alone, the head would not learn that the class ends in those too.
        """
        n = len(features)
        pca = fit_pca(features, min(MOST_COMPONENTS, n // 4))
        real = features[rng.permutation(max(PAIRS, n)) % n]
        along = rng.normal(0, ALONG_CLASS / np.sqrt(n), (len(real), n)) @ features
        pairs = np.stack([real, real + noise * (rng.normal(size=real.shape) + along)], axis=1)
        sizes = _sizes(pca, pairs.reshape(2 * len(real), -1))
        centre, spread = sizes.mean(axis=0), np.sqrt(sizes.var(axis=0).mean())
        weights, biases, output, offset = _train((sizes - centre) / spread, epochs, rng)
        return cls(pca, weights / spread, biases - centre @ weights / spread, output, offset)

    def score(self, features: Array) -> Array:
        """The logit of noise. Traceable."""
        hidden = _sizes(self.pca, features) @ self.weights + self.biases
        logit: Array = np.maximum(hidden, LEAK * hidden) @ self.output + self.offset
        return logit


def _sizes(pca: Pca, features: Array) -> Array:
    return abs(np.concatenate(pca.project(features), axis=1))


def gradients(parameters: list[Array], x: Array) -> list[Array]:
    """Of the mean cross-entropy plus weight decay, for rows `x` that are real and noisy in turn."""
    weights, biases, output, offset = parameters
    before = x @ weights + biases
    slopes = np.where(before > 0, 1, LEAK)
    errors = (expit((before * slopes) @ output + offset) - np.arange(len(x)) % 2) / len(x)
    back = np.outer(errors, output) * slopes
    return [
        x.T @ back + WEIGHT_DECAY * weights,
        back.sum(axis=0),
        errors @ (before * slopes) + WEIGHT_DECAY * output,
        errors.sum(keepdims=True),
    ]


def _train(x: Array, epochs: int, rng: np.random.Generator) -> list[Array]:
    """Adam, with a rate that falls to 0 so that the folds' networks end up alike."""
    weights, output = rng.uniform(0, 2 / x.shape[1], (x.shape[1], HIDDEN)), np.full(HIDDEN, 2 / HIDDEN)
    parameters = [weights, rng.normal(size=HIDDEN), output, np.zeros(1)]
    moments = [np.zeros((2, *parameter.shape)) for parameter in parameters]
    batches = epochs * [x[start : start + 2 * BATCH] for start in range(0, len(x), 2 * BATCH)]
    for step, batch in enumerate(batches, 1):
        rate = LEARNING_RATE * (1 - (step - 1) / len(batches)) * np.sqrt(1 - 0.999**step) / (1 - 0.9**step)
        for parameter, (mean, square), gradient in zip(
            parameters, moments, gradients(parameters, batch), strict=True
        ):
            mean += 0.1 * (gradient - mean)
            square += 0.001 * (gradient**2 - square)
            parameter -= rate * mean / (np.sqrt(square) + 1e-9)
        weights.clip(0, out=weights)
        output.clip(0, out=output)
    return parameters
