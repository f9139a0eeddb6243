"""Recognising things and finding places across viewpoints (Karianakis, Dong and Soatto, CVPR 2016)."""
