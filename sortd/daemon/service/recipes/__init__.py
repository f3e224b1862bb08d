"""Which recipe is wanted, and how recipes are taught on the line."""
