"""One training run: recipe, selection, validation and conclusion."""
