import numba

collect_ignore_glob = [] if numba.config.BOUNDSCHECK else ["test_*.py"]
