"""How each kind of evidence is shown: a file for each, with its figure, its table and its lines in the terminal."""
