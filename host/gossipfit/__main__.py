"""Run the command line as `python -m gossipfit`."""

from gossipfit.cli import main

if __name__ == "__main__":
    raise SystemExit(main())
