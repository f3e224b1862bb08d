# yaml-language-server: $schema=../../recipe.schema.json
#
# A recipe. Every key is explained in docs/recipes.md.
# A running line takes up a saved change between two pieces.
format: 1

# After changing these, run `sortd teach` on this file again.
product: nugget
method: auto
photos: ../simulated/recipes/demo-photos

# The share of sorted pieces that may be wrong. With a lower limit, more pieces ride on unsorted.
max_error: 5%

# Each class goes to a gate of the line file, or to "default", the end of the belt.
# "others: default" stands for every class that is not listed.
lanes:
  clear-water: lane_1
  clear-lemon: lane_1
  clear-gold: lane_1
  clear-honey: lane_1
  clear-cognac: lane_1
  clear-misty-lemon: lane_1
  clear-misty-gold: lane_1
  clear-misty-honey: lane_1
  opaque-cream: lane_2
  opaque-butter: lane_2
  opaque-yolk: lane_2
  opaque-butterscotch: lane_2
  opaque-toffee: lane_2
  opaque-marbled-cream: default
  opaque-marbled-butter: default
  opaque-marbled-yolk: default
  opaque-marbled-toffee: default
  crystallized-lemon: lane_1
  crystallized-gold: lane_1
  crystallized-sugar: lane_1
  crystallized-honey: lane_1
  crystallized-cognac: lane_1
  whitish-ivory: lane_2
  whitish-yellow-veined: lane_2
  whitish-brown-veined: lane_2
  whitish-black-veined: lane_2
  darkish-cherry: default
  darkish-earth: default
  darkish-moss: default
  darkish-black: default
