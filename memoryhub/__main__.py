"""Runs the command line as `python -m memoryhub`."""

from memoryhub.cli import main

if __name__ == "__main__":
    main()
