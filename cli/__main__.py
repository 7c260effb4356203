"""`python -m sleeptime.cli`, which needs nothing on PATH."""

from .main import main

if __name__ == "__main__":
    main()
