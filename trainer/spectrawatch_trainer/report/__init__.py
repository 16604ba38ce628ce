"""The HTML reports. The `*_figures` modules hold the statistics; the `*_plots` modules only draw."""
