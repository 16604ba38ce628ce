"""A whole plant on loopback: real spectra, a broker, the trainer and the daemon."""
