"""For a PLC that tracks the pieces itself, and asks sortd for each lane."""
