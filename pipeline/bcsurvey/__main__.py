"""`python -m bcsurvey`."""

from bcsurvey.cli.main import main

if __name__ == "__main__":
    main()
