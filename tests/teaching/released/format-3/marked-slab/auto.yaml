# A recipe. Every key is explained in docs/recipes.md.
# A running line takes up a saved change between two pieces.
format: 1

# After changing these, run `sortd teach` on this file again.
product: slab
method: auto

# The share of sorted pieces that may be wrong. With a lower limit, more pieces ride on unsorted.
max_error: 5%

# Each class goes to a gate of the line file, or to "default", the end of the belt.
# "others: default" stands for every class that is not listed.
lanes:
  medium: lane_1
mm_per_pixel: 0.25
good: medium
