"""`python -m controlarm`."""

from controlarm.cli.main import main

if __name__ == "__main__":
    main()
