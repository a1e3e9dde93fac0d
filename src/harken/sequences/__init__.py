"""How types accumulate and follow one another: arrays in, values out. docs/structure.md defines each measure."""
