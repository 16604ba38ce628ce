"""The pages for people. `figures` and `conclusion` hold the statistics; the `*_plots` modules only draw."""
