#!/usr/bin/env python
from factory.cli import main

if __name__ == "__main__":
    main()
