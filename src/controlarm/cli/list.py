"""`controlarm list`."""


def command() -> None:
    """Show the built-in methods, systems, stages and presets."""
    from controlarm.api.listing import catalogue

    for heading, entries in catalogue().items():
        width = max(map(len, entries))
        print(heading, *(f"  {name:{width}}  {text}" for name, text in entries.items()), "", sep="\n")
