"""ddsimca, called as its own tutorial does."""

import pandas as pd
from ddsimca import ddsimca

COMPONENTS = 4


def fit_ddsimca(spectra, components=COMPONENTS):
    frame = pd.DataFrame(spectra)
    frame.insert(0, "class", "good")
    return ddsimca(frame, components)
