"""Paging, worked out in one place from an operation's parameters and its reply.

`parameters.py` finds the arguments that move through a list, and `signs.py` what a reply says of the rest.
`style.py` puts the two together, for the note (`note.py`) and for `call_all` (`all_pages.py`) alike.
"""
