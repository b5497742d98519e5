"""Ridge models of the observed features, for LinUCB, LinTS and RoLF-V."""
