"""The Python functions on which the commands of the edge install are built."""
