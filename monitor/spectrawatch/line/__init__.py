"""One line's judgement: payloads in, an outcome out, with no I/O."""
