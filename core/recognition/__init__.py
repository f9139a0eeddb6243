"""Classifying image regions and searching a scan for objects."""
