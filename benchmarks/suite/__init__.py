"""The asv suite. asv imports every module here, so none may need more than the core package."""
