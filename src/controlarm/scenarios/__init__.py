"""Where data with a known graph comes from: simulated systems, real data, and changes to either."""
