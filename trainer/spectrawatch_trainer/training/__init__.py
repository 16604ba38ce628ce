"""One training run: `run` joins its steps, and `grading` completes the bundle."""
