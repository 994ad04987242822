"""Reference-free 2D alignment and classification.

Lengths in this package are in particle diameters and frequencies in cycles per diameter, so the
work and its constants are the same for every box and pixel size.
"""
