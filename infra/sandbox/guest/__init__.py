"""What runs beside a program, in another process and maybe under another Python (3.9 or later).

These modules are sent through a pipe, so the sandbox needs no sight of Vouch's files. Every run
pays for their imports: they keep to the cheapest parts of the standard library.
"""
