"""Illuminant estimators and the grammar that names them: NumPy in, NumPy out."""
