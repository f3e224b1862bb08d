# Which class goes to which lane.
product: slab
method: rgb-mean
photos: demo-photos
max_error: 5%
lanes:
  light: lane_1
  medium: lane_2
  dark: lane_3
