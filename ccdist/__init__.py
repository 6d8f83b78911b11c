"""Distributed batch colour constancy."""
