"""The published rules for the quality of web text: kernels that measure, and the limits that judge."""
