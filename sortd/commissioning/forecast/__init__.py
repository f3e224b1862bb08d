"""What a line sorts of its feed: a sample goes through the planner's margins. Pure."""
