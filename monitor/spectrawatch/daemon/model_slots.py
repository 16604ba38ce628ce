"""A line's model on disk: loaded, verified, kept, and watched for its successor."""

import os
from contextlib import suppress
from pathlib import Path
from weakref import WeakValueDictionary

from msgspec.structs import replace

from spectrawatch.config.schema import Config
from spectrawatch.errors import UserError
from spectrawatch.model import Model
from spectrawatch.model.bundle import EXPLAIN, LIMITS, MODEL
from spectrawatch.model.replacement import unfit_replacement, was_forced
from spectrawatch.model.scorer import bundle_folders
from spectrawatch.model.store import ModelStore, Versions, read_files

Signature = tuple[tuple[int, ...], ...]
ModelCache = WeakValueDictionary[Signature, Model]
"""The models in use, so that lines with the same files share one."""


class ModelSlot:
    """`model` is the one in use, and `problem` says why the files now at `path` were refused.

    With a `store`, a promoted model outlasts a restart, and so does the last good one of damaged files.
    """

    def __init__(
        self,
        path: Path,
        cache: ModelCache,
        pin: str | None = None,
        product: str | None = None,
        *,
        live: bool = True,
        store: ModelStore | None = None,
    ) -> None:
        self.path, self.pin, self.product = path, pin, product
        self.model: Model | None = None
        self.problem: str | None = None
        self.loads = {"loaded": 0, "refused": 0}
        self._cache, self._live = cache, live
        self.store, self.versions = store, Versions()
        self._unkept: Signature = ()
        self._tried = self._seen = _signature(path)
        self._load(starting=True)

    def refresh(self) -> bool:
        """Try files that have changed and then stood still. Say whether `model` or `problem` changed."""
        before, self._seen = self._seen, _signature(self.path)
        if self._seen != before or self._seen == self._tried:
            return False
        self._tried = self._seen
        old = self.model and self.model.id, self.problem
        self._load()
        return old != (self.model and self.model.id, self.problem)

    def admit(self, model: Model) -> None:
        """Raise UserError unless the line's settings allow this model."""
        if self.pin and model.id != self.pin:
            raise UserError(f"the line is pinned to model {self.pin}, and this is model {model.id}")
        model.require_class(self.product)

    def use(self, model: Model, versions: Versions) -> None:
        """Go on with a model that is in the store. On an OSError nothing has changed."""
        assert self.store
        self.store.save(versions)
        self.model, self.versions = model, versions
        self.loads["loaded"] += 1

    def keep(self) -> None:
        """Store a model that came from `path`, if that is still to do. Raises OSError."""
        if self._unkept and self.store and self.model:
            files = read_files(self.path)
            if _signature(self.path) == self._unkept:
                self.store.add(self.model.id, files)
                # The stored list may have been unreadable at the start, and its models must not be deleted.
                with suppress(UserError):
                    self.versions = replace(self.versions, ids=self.store.versions().then(self.model.id).ids)
                self.store.save(self.versions)
            self._unkept = ()

    def _load(self, starting: bool = False) -> None:
        found, self.problem = None, None
        try:
            found = self._cache.get(self._tried) or Model.open(self.path)
        except (UserError, OSError) as error:
            self.problem = str(error)
        if starting and self.store:
            self._resume(self.store, found)
        try:
            if found and not (self.model and found.id == self.versions.at_path):
                self._take(found)
        except (UserError, OSError) as error:
            self.problem = f"{self.path}: {error}"
        self.loads["refused" if self.problem else "loaded"] += 1

    def _resume(self, store: ModelStore, found: Model | None) -> None:
        """Go on with the model that was live, unless the settings now ask for another."""
        try:
            before = store.versions()
            if before.path != str(self.path):
                before = replace(before, path=str(self.path), at_path=None)
            elif before.ids and before.ids[-1] != (found and found.id) and self.pin in (None, before.ids[-1]):
                self.versions = before
                model = store.open(before.ids[-1])
                if self.product in (None, *model.bundles):
                    self.model = model
            self.versions = before
        except UserError as error:
            self.versions = replace(self.versions, path=str(self.path))
            self.problem = self.problem or f"the model that was live cannot be restored: {error}"

    def _take(self, model: Model) -> None:
        self.admit(model)
        self._require_whole(model)
        self._require_fit(model)
        if self._tried:
            self._cache[self._tried] = model
        self.model, self._unkept = model, self._tried
        self.versions = replace(self.versions.then(model.id), at_path=model.id)

    def _require_whole(self, model: Model) -> None:
        """If the bundles declare no classes, only the running model can show that one is missing."""
        if not (self.model and self.model.several and model.several) or model.declared_classes:
            return
        if missing := sorted(set(self.model.bundles) - set(model.bundles)):
            raise UserError(
                f"it lacks the class {', '.join(missing)} of the running model; copy the whole "
                "folder, or promote it with --force"
            )

    def _require_fit(self, model: Model) -> None:
        if not self._live or self.pin or was_forced(self.path, model):
            return
        if (before := self.model or self._last_live(model)) and (
            objection := unfit_replacement(model, before)
        ):
            raise UserError(f"{objection}; read its report, and to use it all the same, pin the line to it")

    def _last_live(self, successor: Model) -> Model | None:
        """The other model that the line ran under its earlier settings, if that can still be read."""
        if self.store and (ids := self.versions.ids) and ids[-1] != successor.id:
            with suppress(UserError):
                return self.store.open(ids[-1])
        return None


def open_slots(config: Config, line: str, cache: ModelCache) -> dict[str, ModelSlot]:
    """A line's models by their role: `live`, and `shadow` if it has one."""
    settings, store = config.lines[line], ModelStore(config.state_dir, line)
    slots = {"live": ModelSlot(settings.model, cache, settings.pin, settings.product, store=store)}
    if settings.shadow:
        slots["shadow"] = ModelSlot(settings.shadow, cache, live=False)
    return slots


def _signature(path: Path) -> Signature:
    try:
        files = [f"{folder}/{name}" for folder in bundle_folders(path) for name in (LIMITS, MODEL, EXPLAIN)]
        # On Windows, `st_ctime` is when a file was made, and only `st_mtime` shows that it was overwritten.
        return tuple(
            (s.st_dev, s.st_ino, s.st_size, s.st_ctime_ns, s.st_mtime_ns) for s in map(os.stat, files)
        )
    except OSError:
        return ()
