"""The paper's experiments, rerun beside the rivals that it leaves out."""
