"""The methods that a recipe can name. To add one, add a folder here; nothing else lists them.

`__init__.py` gives its `NAMES` by product and imports nothing, `method.py` builds its `Method`,
and `learner.py`, which only teaching imports, may use scikit-learn.
"""
