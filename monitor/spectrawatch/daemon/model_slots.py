"""A line's model on disk: loaded, verified, and watched for its successor."""

import os
from pathlib import Path
from weakref import WeakValueDictionary

from spectrawatch.errors import UserError
from spectrawatch.line.settings import LineSettings
from spectrawatch.model import Model
from spectrawatch.model.bundle import EXPLAIN, LIMITS, MODEL
from spectrawatch.model.replacement import unfit_replacement, was_forced
from spectrawatch.model.scorer import bundle_folders

Signature = tuple[tuple[int, ...], ...]
ModelCache = WeakValueDictionary[Signature, Model]
"""The models in use, so that lines with the same files share one."""


class ModelSlot:
    """`model` is the last one that loaded, and `problem` says why the files now at `path` did not."""

    def __init__(
        self,
        path: Path,
        cache: ModelCache,
        pin: str | None = None,
        product: str | None = None,
        *,
        live: bool = True,
    ) -> None:
        self.path, self.pin, self.product = path, pin, product
        self.model: Model | None = None
        self.problem: str | None = None
        self.loads = {"loaded": 0, "refused": 0}
        self._cache, self._live = cache, live
        self._tried = self._seen = _signature(path)
        self._load()

    def refresh(self) -> bool:
        """Try files that have changed and then stood still. Say whether `model` or `problem` changed."""
        before, self._seen = self._seen, _signature(self.path)
        if self._seen != before or self._seen == self._tried:
            return False
        self._tried = self._seen
        old = self.model and self.model.id, self.problem
        self._load()
        return old != (self.model and self.model.id, self.problem)

    def _load(self) -> None:
        try:
            model = self._cache.get(self._tried) or Model.open(self.path)
            if self.pin and model.id != self.pin:
                raise UserError(f"{self.path} holds model {model.id}, but the line is pinned to {self.pin}")
            model.require_class(self.product)
            self._require_whole(model)
            self._require_fit(model)
        except (UserError, OSError) as error:
            self.problem = str(error)
            self.loads["refused"] += 1
            return
        if self._tried:
            self._cache[self._tried] = model
        self.model, self.problem = model, None
        self.loads["loaded"] += 1

    def _require_whole(self, model: Model) -> None:
        """If the bundles declare no classes, only the running model can show that one is missing."""
        if not (self.model and self.model.several and model.several) or model.declared_classes:
            return
        if missing := sorted(set(self.model.bundles) - set(model.bundles)):
            raise UserError(
                f"{self.path} lacks the class {', '.join(missing)} of the running model; copy the whole "
                "folder, or restart the daemon to go on without it"
            )

    def _require_fit(self, model: Model) -> None:
        objection = self.model and unfit_replacement(model, self.model)
        if objection and self._live and not self.pin and not was_forced(self.path, model):
            raise UserError(f"{objection}; read its report, and to use it all the same, pin the line to it")


def open_slots(settings: LineSettings, cache: ModelCache) -> dict[str, ModelSlot]:
    """A line's models by their role: `live`, and `shadow` if it has one."""
    slots = {"live": ModelSlot(settings.model, cache, settings.pin, settings.product)}
    if settings.shadow:
        slots["shadow"] = ModelSlot(settings.shadow, cache, live=False)
    return slots


def _signature(path: Path) -> Signature:
    try:
        files = [f"{folder}/{name}" for folder in bundle_folders(path) for name in (LIMITS, MODEL, EXPLAIN)]
        return tuple((s.st_dev, s.st_ino, s.st_size, s.st_ctime_ns) for s in map(os.stat, files))
    except OSError:
        return ()
