"""For a controller that fires gates at the counts that sortd sends."""
