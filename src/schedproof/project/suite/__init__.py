"""Model files, the Python that they name, and the folders that hold them."""
