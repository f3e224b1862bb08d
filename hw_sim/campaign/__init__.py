"""Shifts in virtual time against sortd's real line logic. Only this folder may import that."""
