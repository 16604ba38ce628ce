"""The daemon's memory on disk: one SQLite file in `state_dir`."""
