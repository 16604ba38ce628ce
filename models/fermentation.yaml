# The recipe of the bundle beside it, which `make models` rebuilds from the demo's reference spectra.
# Every setting here is the default, apart from `report`.
method: consensus
alpha: 0.05
limits: held-out
report: false
