"""Document readers and writers, and the layouts of token files. Nothing here knows of stores."""
