"""Recipes and their models on disk."""
