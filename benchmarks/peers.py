"""ddsimca wants a table whose first column is the class."""

import pandas as pd
from ddsimca import ddsimca


def fit_ddsimca(spectra, components):
    frame = pd.DataFrame(spectra)
    frame.insert(0, "class", "good")
    return ddsimca(frame, components)
