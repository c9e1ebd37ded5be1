"""Turns, from their arrival to their outcome."""
