"""`train --trajectory`: a model that judges a batch against good batches of the same age."""
