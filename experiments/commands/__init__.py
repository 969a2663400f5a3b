"""One module for each command. None imports scikit-learn, Numba or torch until it runs."""
