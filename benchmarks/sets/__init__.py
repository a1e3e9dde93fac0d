"""Annotated sets for fitting the search's ranking (`generated-*`) and for checking it afterwards (`heldout-*`)."""
