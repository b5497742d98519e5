"""The policies: one to a file, each a compiled state behind `Policy`."""
