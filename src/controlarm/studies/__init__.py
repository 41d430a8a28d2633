"""What the commands do, as functions. The public ones are named in `controlarm.__all__`."""
