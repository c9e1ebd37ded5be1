"""Write a program, check it, run it if approved, and repair it."""
