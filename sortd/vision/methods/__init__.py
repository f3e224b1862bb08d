"""The methods that a recipe can name, a folder each."""
