"""Learners of flat problems on a term matrix."""
