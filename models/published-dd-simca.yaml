# DD-SIMCA as published, for comparing with other software. Its limit rejects more than alpha of new spectra.
method: dd-simca
limits: training
preprocess: none
components: 3
parameters:
  estimates: classic
