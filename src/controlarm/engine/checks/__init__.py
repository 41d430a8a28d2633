"""Testing a key: a fit is repeated, and must give the scores that it gave before."""
