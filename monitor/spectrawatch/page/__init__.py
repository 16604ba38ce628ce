"""The live page: static files, and the snapshot that they ask for."""
