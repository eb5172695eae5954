from pathlib import Path

import cudaop

# Picks the build that fits this torch and GPU, or else builds the shipped sources.
_ops = cudaop.load_packaged("starter", Path(__file__).parent)

scale = _ops.scale
