"""What the report shows of each station, in order.

A section is a module, whose `facts(station)` returns None where it has nothing to show, and a template of the same
name, which is given those facts.
"""

SECTIONS = ("effort", "spectrum", "presence", "passages", "levels", "ais")
