"""CNN descriptors of images and image regions."""
