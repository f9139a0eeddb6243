"""Conversion of the models to images and labels."""
