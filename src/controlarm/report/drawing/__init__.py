"""Figures as lists of marks, drawn as SVG or as PDF.

Every audit writes its HTML, and Matplotlib takes longer to import than all of that may take. So only PDF uses it.
"""
