"""The two papers: for each an experiment file, and the tables and figures that it published."""
