"""Putting a model on a line at a person's request, and taking it off again."""

from msgspec.structs import replace

from spectrawatch.daemon.model_slots import ModelSlot
from spectrawatch.daemon.requests import Promote, Rollback
from spectrawatch.errors import UserError, as_user_error
from spectrawatch.events import Event
from spectrawatch.model import Model
from spectrawatch.model.replacement import objections
from spectrawatch.model.store import ModelStore


def change_model(slot: ModelSlot, request: Rollback, product: str | None) -> Event:
    """Give the slot its new model, stored so that it outlasts a restart. `product` is the one that runs.

    Gives the event that records the change. On a UserError nothing has changed.
    """
    assert slot.store
    before = slot.model.id if slot.model else "none"
    with as_user_error(OSError, "the model cannot be stored, so the line keeps the one it has: "):
        slot.keep()
        if isinstance(request, Promote):
            change, remark = "promoted", _promote(slot, slot.store, request, product)
        else:
            change, remark = "rolled_back", _roll_back(slot, slot.store, product)
    assert slot.model
    message = f"The live model is now {slot.model.id}, after {before}: {remark}."
    return Event(
        type="model", change=change, message=message, model=slot.model.id, by=request.by, why=request.why
    )


def _promote(slot: ModelSlot, store: ModelStore, request: Promote, product: str | None) -> str:
    if slot.model and slot.model.id == request.model:
        raise UserError(f"model {request.model} is live already")
    folder = store.add(request.model, request.files)
    try:
        model = Model.open(folder)
        if model.id != request.model:
            raise UserError("the model's files changed while they were read; try again")
        _require_suitable(slot, model, product)
        doubts = "; ".join(objections(model, slot.model)) if slot.model else ""
        if doubts and not request.force:
            raise UserError(f"{doubts}. To promote it all the same, give --force")
        slot.use(model, slot.versions.then(model.id))
    finally:
        store.discard(request.model)
    return f"promoted with --force, although {doubts}" if doubts else "promoted"


def _roll_back(slot: ModelSlot, store: ModelStore, product: str | None) -> str:
    ids = slot.versions.ids
    earlier = ids[:-1] if slot.model and ids[-1:] == (slot.model.id,) else ids
    if not earlier:
        raise UserError("the line has no earlier model to go back to")
    skipped = []
    for place in reversed(range(len(earlier))):
        try:
            model = store.open(earlier[place])
        except UserError as error:
            skipped.append(str(error))
        else:
            _require_suitable(slot, model, product)
            slot.use(model, replace(slot.versions, ids=earlier[: place + 1]))
            return "; ".join(["rolled back", *skipped])
    raise UserError(f"no earlier model can be read: {'; '.join(skipped)}")


def _require_suitable(slot: ModelSlot, model: Model, product: str | None) -> None:
    slot.admit(model)
    if model.several:
        model.require_class(product)
