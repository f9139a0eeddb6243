"""One module per format, each with `matches_path(path) -> bool` and `read_scan(path) -> RawScan`."""
