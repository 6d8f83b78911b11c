"""`python -m ccdist`."""

from ccdist.cli import main

if __name__ == "__main__":
    main()
