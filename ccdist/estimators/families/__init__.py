"""One family of estimators a file."""
