"""Point clouds for display and camera placement. Views are never rendered from them."""
