"""Views of the models. No panel imports another."""
