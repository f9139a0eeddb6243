"""Intrinsics, cameras, rigid transforms and projection."""
