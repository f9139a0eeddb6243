"""The learned methods that the paper compares with. Only `train` and `evaluate` import this package."""
