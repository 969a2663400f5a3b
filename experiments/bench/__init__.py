"""Our presets and their peers, timed side by side, and our growth with the size of the data."""
