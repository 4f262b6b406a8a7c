"""Loads damaged files. Each must load, or be refused quickly with a clear error."""
