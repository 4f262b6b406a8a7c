"""Layers that split their weights among ranks."""
