"""Fits a result into one reply, and keeps the rest in the store. It never runs an operation."""
