"""Camera placement: editing, visibility checks, view planning and splines."""
