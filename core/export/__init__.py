"""Export completed views: one module per output format."""
