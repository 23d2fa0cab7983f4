"""Python functions as operations.

It imports the program that offers them, and runs them in this process. It imports no other kind of source.
"""
