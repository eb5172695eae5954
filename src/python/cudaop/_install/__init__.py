"""`cudaop install`. The tool decides how a package is built, and whether the result fits."""
