"""What a run of judged readings says of its product: counts, conclusion and record, with no I/O."""
