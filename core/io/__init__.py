"""Reading and writing files: text, images, video, PLY and manifests."""
