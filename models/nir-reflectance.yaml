# A starting point for an NIR instrument that sends reflectance, on samples whose packing varies.
# SNV hides a change of overall intensity, so use it only where such a change is no fault.
preprocess:
  - cut:1100:2400
  - absorbance
  - snv
alpha: 0.01
