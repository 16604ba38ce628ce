"""Steps from chemotools and scikit-learn: their names, their formulas for the graph, and the way back."""
