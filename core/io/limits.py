"""Size limits of input files. Each is checked before memory is allocated."""

MAX_FRAME_COUNT = 200_000
MAX_CAMERA_COUNT = 10_000
MAX_UNPACKED_BYTES = 256 * 2**20  # of one text file, archive member or encoded image
MAX_DEPTH_METERS = 65.534  # the range of 16-bit millimeters, in which 65535 marks invalid depth
