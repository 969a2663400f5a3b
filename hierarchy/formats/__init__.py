"""The file formats behind `hierarchy.tables`."""
