"""Lists the sources, and copies their new and changed files into the store."""
