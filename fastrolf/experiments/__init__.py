"""Running policies against problems, and what comes of it."""
