"""Pictures joined into one strip of belt, for readers that find the pieces on it."""
