"""What a line sorts of a random feed: a sample goes through the planner's margins. Pure."""
