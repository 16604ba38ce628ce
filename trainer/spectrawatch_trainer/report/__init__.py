"""The pages for people. `evidence` and `conclusion` hold the statistics; the `*_plots` modules only draw."""
