# A recipe. Every key is explained in docs/recipes.md.
# A running line takes up a saved change between two pieces.
format: 1

# After changing these, run `sortd teach` on this file again.
product: nugget
method: auto

# The share of sorted pieces that may be wrong. With a lower limit, more pieces ride on unsorted.
max_error: 5%

# Each class goes to a gate of the line file, or to "default", the end of the belt.
# "others: default" stands for every class that is not listed.
lanes:
  clear-gold: lane_1
  darkish-cherry: lane_2
good: clear-gold
