"""`load`, and the objects that it returns."""
