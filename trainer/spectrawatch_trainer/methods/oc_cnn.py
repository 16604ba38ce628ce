"""The one-class convolutional network, for spectra.

After Oza & Patel, IEEE Signal Process. Lett. 26 (2019) 277.
"""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import msgspec
import numpy as np

from spectrawatch.axis import Axis
from spectrawatch.base.arrays import Array
from spectrawatch.errors import UserError
from spectrawatch_trainer.data.sampling import by_chunks
from spectrawatch_trainer.learners.convolution import Convolution
from spectrawatch_trainer.learners.noise_head import NoiseHead
from spectrawatch_trainer.learners.svm import USUAL_NU, RbfMachine
from spectrawatch_trainer.methods.base import Positive, Seed
from spectrawatch_trainer.methods.fence import FencedModel, with_radius
from spectrawatch_trainer.methods.reference_rows import Reference


@dataclass(frozen=True)
class Classifier:
    """The fitted feature extractor, the features' scaling, and the head."""

    mean: Array
    extract: Callable[[Array], Array]
    centre: Array
    spread: float
    head: NoiseHead | RbfMachine


@dataclass(kw_only=True, eq=False, repr=False)
class OcCnn(FencedModel[Classifier]):
    """A frozen extractor gives features, and a `head` scores them: an "mlp" trained for `epochs` to tell
    them from themselves plus `noise` (in standard deviations), or a one-class "svm".

    The extractor is a built-in random convolution, or the ONNX file `network` cut at `tensor`. A network
    has the input [batch, points] or [batch, 1, points], and gets raw spectra unless `preprocess` is given.

    >>> from chemotools.datasets import load_coffee
    >>> spectra = load_coffee()[0].to_numpy()
    >>> OcCnn(head="svm").fit(spectra[:20]).predict(spectra[20:23])
    array([-1, -1, -1])
    """

    name: ClassVar[str] = "oc-cnn"
    search_space: ClassVar = {"head": ("svm", "mlp")}

    head: Literal["mlp", "svm"] = "mlp"
    network: Any = None
    tensor: str | int | None = None
    noise: Positive = 0.5
    epochs: Annotated[int, msgspec.Meta(ge=1, le=10_000)] = 20
    random_state: Seed = 0

    def steps_for(self, axis: Axis) -> Any:
        """A user's own network gets the spectra as they are, by default."""
        return "none" if self.network and self.preprocess is None else super().steps_for(axis)

    def _choose(self, reference: Reference) -> None:
        self.network_ = None
        tensor = None if self.tensor is None else str(self.tensor)
        if self.network:
            from spectrawatch_trainer.learners.network import Network  # onnx is slow to import

            path = Path(str(self.network))
            self.network_ = Network.load(path, tensor, reference.prepared)
            self.chosen_["network"] = f"{path.name} (sha256 {self.network_.digest[:12]})"
        elif tensor:
            raise UserError("oc-cnn: `tensor` names a tensor of your own `network`, and none is given")

    def _fit(self, rows: Array) -> Classifier:
        rows, rng = self._sample(rows), np.random.default_rng(self.random_state)
        extract = self.network_ or Convolution.fit(rows, rng)
        features = by_chunks(extract, rows)
        # One scale for all features: a scale each would give stretches of mere noise the weight of bands.
        centre, spread = features.mean(axis=0), float(np.sqrt(features.var(axis=0).mean()))
        if not 0 < spread < np.inf:
            raise UserError(
                "the network's features are constant or not finite on the reference spectra; "
                "cut it at another `tensor`, or preprocess the spectra as they were for its training"
            )
        features = (features - centre) / spread
        head: NoiseHead | RbfMachine
        if self.head == "svm":
            head = RbfMachine.fit(features, 1 / features.shape[1], USUAL_NU)
        else:
            head = NoiseHead.fit(features, self.noise, self.epochs, rng)
        return Classifier(rows.mean(axis=0), extract, centre, spread, head)

    def _measure(self, fit: Classifier, rows: Array) -> Array:
        return with_radius(fit.head.score((fit.extract(rows) - fit.centre) / fit.spread), rows, fit.mean)
