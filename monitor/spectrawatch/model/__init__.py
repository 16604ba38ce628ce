"""From a bundle to verdicts."""

from spectrawatch.model.scorer import Model

__all__ = ["Model"]
