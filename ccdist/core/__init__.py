"""Preprocessing, filters, superpixels and angular errors, on plain arrays."""
