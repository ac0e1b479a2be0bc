"""Writes a snapshot out as a folder that stands alone, in the format and the mix that a trainer asks for."""
