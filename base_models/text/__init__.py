"""From texts to term matrices."""
