"""HTML pages, plots and pictures for notebooks."""
