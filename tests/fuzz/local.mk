# Fuzz targets, which ci/fuzz builds and runs.
